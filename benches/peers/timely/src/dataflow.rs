//! The dataflow that every workload uses: input, exchange, sink.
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
use timely::progress::Stamp;
use timely::worker::Worker;
use timely::{Config, ExchangeData};
use workloads::cores::{self, WORKERS};

pub type Input<Record> = InputHandle<(), CapacityContainerBuilder<Vec<Record>>>;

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
    // `Config::process` moves batches between threads without serialising them.
    let workers = timely::execute(Config::process(WORKERS), move |worker| {
        cores::pin(worker.index());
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
    });
    let states = workers.expect("cannot start the workers").join();
    states.into_iter().map(|state| state.expect("a worker panicked")).collect()
}

/// An exchange for batches that are partitioned already. The stock `Exchange` would copy every
/// record again, into buffers fixed at 8 KiB, and hold them until the timestamp changes.
struct WholeBatches<Destination>(Destination);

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
