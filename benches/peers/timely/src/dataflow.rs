//! The dataflow of the workloads without windows: input, exchange, sink.
//!
//! The input stays at one timestamp and nothing watches a frontier, which leaves progress tracking
//! with the least it can do.

use std::cell::RefCell;
use std::rc::Rc;

use timely::communication::Push;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::InputHandle;
use timely::dataflow::channels::Message;
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::operators::Operator;
use timely::progress::{Stamp, Timestamp};
use timely::worker::Worker;
use timely::{Config, ExchangeData};
use workloads::cores::{self, WORKERS};

pub type Input<Record, Time = ()> = InputHandle<Time, CapacityContainerBuilder<Vec<Record>>>;

/// Runs the dataflow on pinned workers and returns each one's final state.
///
/// `feed` sends a worker's records. Each batch it sends goes whole to the worker that `destination`
/// names for the batch's first record, where `fold` takes it record by record.
pub fn execute<Record: ExchangeData + Clone, State: Send + 'static>(
    feed: impl Fn(&mut Worker, &mut Input<Record>) + Send + Sync + 'static,
    destination: impl Fn(&Record) -> usize + Copy + Send + Sync + 'static,
    new_state: impl Fn() -> State + Send + Sync + 'static,
    fold: impl Fn(&mut State, &Record) + Copy + Send + Sync + 'static,
) -> Vec<State> {
    on_pinned_workers(move |worker| {
        let state = Rc::new(RefCell::new(new_state()));
        let sink_state = Rc::clone(&state);

        let mut input = Input::new();
        worker.dataflow(|scope| {
            let exchange = DistributorPact(move |_| WholeBatches(destination));
            let records = input.to_stream(scope);
            records.sink(exchange, "Fold", move |(batches, _)| {
                let state = &mut *sink_state.borrow_mut();
                batches.for_each(|_, batch| batch.iter().for_each(|record| fold(state, record)));
            });
        });

        feed(worker, &mut input);
        input.close();
        while worker.step() {}
        let state = Rc::into_inner(state).expect("the finished dataflow has dropped its sink");
        state.into_inner()
    })
}

/// Runs `work` on every worker and returns what each one returned.
pub fn on_pinned_workers<State: Send + 'static>(
    work: impl Fn(&mut Worker) -> State + Send + Sync + 'static,
) -> Vec<State> {
    // `Config::process` moves batches between threads without serialising them.
    let workers = timely::execute(Config::process(WORKERS), move |worker| {
        cores::pin(worker.index());
        work(worker)
    });
    let states = workers.expect("cannot start the workers").join();
    states.into_iter().map(|state| state.expect("a worker panicked")).collect()
}

/// Sends `batch` and leaves it empty, with room for `length` records.
pub fn send<Record: Clone + 'static, Time: Timestamp>(
    input: &mut Input<Record, Time>,
    batch: &mut Vec<Record>,
    length: usize,
) {
    input.send_batch(batch);
    // Timely may hand back a used buffer.
    batch.clear();
    batch.reserve(length);
}

/// An exchange for batches that are partitioned already. The stock `Exchange` would copy every
/// record again, into buffers fixed at 8 KiB, and hold them until the timestamp changes.
pub struct WholeBatches<Destination>(pub Destination);

impl<Record, Destination> Distributor<Vec<Record>> for WholeBatches<Destination>
where
    Destination: Fn(&Record) -> usize,
{
    fn partition<T: Clone, P: Push<Message<T, Vec<Record>>>>(
        &mut self,
        batch: &mut Vec<Record>,
        stamp: &Stamp<T>,
        pushers: &mut [P],
    ) {
        if let Some(worker) = batch.first().map(&self.0) {
            Message::push_at(batch, stamp.clone(), &mut pushers[worker]);
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Vec<Record>>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}
