/// Every method of a spout but `open` and `next_tuple`, for one that wraps its field `spout`.
macro_rules! forward_to_spout {
    () => {
        fn declare(&self, spout: &mut $crate::Declaration) {
            self.spout.declare(spout);
        }

        fn drain(&mut self, out: &mut $crate::SpoutEmitter) -> $crate::Result<$crate::Next> {
            self.spout.drain(out)
        }

        fn ack(&mut self, id: u64) {
            self.spout.ack(id);
        }

        fn fail(&mut self, id: u64) {
            self.spout.fail(id);
        }

        fn state<'a>(&'a mut self, states: &mut $crate::States<'a>) {
            self.spout.state(states);
        }

        fn init_state(&mut self, epoch: u64) -> $crate::Result<()> {
            self.spout.init_state(epoch)
        }

        fn barrier(&mut self, epoch: u64, out: &mut $crate::SpoutEmitter) -> $crate::Result<()> {
            self.spout.barrier(epoch, out)
        }

        fn commit(&mut self, epoch: u64) -> $crate::Result<()> {
            self.spout.commit(epoch)
        }

        fn rollback(&mut self) {
            self.spout.rollback();
        }

        fn activate(&mut self) {
            self.spout.activate();
        }

        fn deactivate(&mut self) {
            self.spout.deactivate();
        }

        fn close(&mut self) {
            self.spout.close();
        }
    };
}

pub(crate) use forward_to_spout;
