//! What each kind of handle keeps, and what the builder asks of components.

use std::collections::BTreeMap;

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

/// Does what each tuple says to a list for its key, and emits every list at the end.
#[derive(Default)]
struct Lists(Keyed<Vec<i64>>);

impl Bolt for Lists {
    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.keyed("lists", ["key"], &mut self.0);
    }

    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        let (key, order): (Key<'_>, i64) = tuple.unpack()?;
        match order % 8 {
            0 => _ = self.0.remove(key),
            1 => _ = self.0.insert(key, vec![order]),
            2 => self.0.get_mut(key).into_iter().for_each(|list| list.push(order)),
            3 => self.0.retain(|other, _| other != key.to_value().as_ref()),
            _ => self.0.entry(key).push(order),
        }
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.0.iter().for_each(|(key, list)| out.emit((format!("{key} {list:?}"),)));
        Ok(())
    }
}

#[test]
fn every_change_to_keyed_state_reaches_the_checkpoint() {
    for seed in 0..6 {
        let orders = move || {
            let mut random = fastrand::Rng::with_seed(seed);
            (0..900).map(move |n| {
                (if n % 3 == 0 { random.i64(0..3) } else { random.i64(0..150) }, random.i64(0..800))
            })
        };
        let job = |folder: &Folder, tasks| {
            let mut topology = folder.topology();
            let paced = move || RateLimit::new(IterSpout::new(orders()), 1_000.0);
            topology.spout("orders", paced).outputs(["key", "order"]);
            topology
                .bolt("lists", Lists::default)
                .outputs(["list"])
                .parallelism(tasks)
                .from("orders");
            add_sink(&mut topology, folder, "lists");
            topology
        };
        let folder = Folder::new();
        run_disturbed(seed, |tasks| job(&folder, if seed % 2 == 0 { 1 } else { tasks }));
        let mut model = BTreeMap::<i64, Vec<i64>>::new();
        for (key, order) in orders() {
            match order % 8 {
                0 | 3 => _ = model.remove(&key),
                1 => _ = model.insert(key, vec![order]),
                2 => model.get_mut(&key).into_iter().for_each(|list| list.push(order)),
                _ => model.entry(key).or_default().push(order),
            }
        }
        let mut expected =
            Vec::from_iter(model.iter().map(|(key, list)| format!("{key} {list:?}")));
        expected.sort_unstable();
        assert_eq!(folder.sorted("out"), expected);
    }
}

#[test]
fn a_key_expires_a_lifetime_after_its_last_write() {
    let (mut visits, at) = (Expiring::<u64>::after(ms(10)), Timestamp::from_millis);
    *visits.entry("a".into(), at(0)) += 1;
    *visits.entry("b".into(), at(0)) += 1;
    *visits.entry("a".into(), at(9)) += 1;
    assert_eq!([visits.get("a".into(), at(18)), visits.get("b".into(), at(10))], [Some(&2), None]);
    assert_eq!(*visits.entry("a".into(), at(19)), 0);
    assert_eq!(visits.iter(Timestamp::MIN).count(), 1, "`b` has been swept");
}

#[test]
fn a_component_with_fields_must_use_handles_or_say_that_it_is_stateless() {
    let folder = Folder::new();
    let mut topology = folder.topology();
    add_keys(&mut topology, 1, 1);
    let mut seen = 0;
    let counting = move |_: Tuple<'_>, _: &mut Emitter| {
        seen += 1;
        ensure!(seen < 10);
        Ok(())
    };
    topology.bolt_fn("forgetful", counting).from("keys");
    topology.bolt_fn("declared", counting).stateless().from("keys");
    topology.bolt_fn("empty", |_, _| Ok(())).from("keys");
    topology.bolt("split", Count::default).parallelism(2).shuffle("keys");
    let faults = topology.check().unwrap_err().faults;
    assert_eq!(
        Vec::from_iter(faults.iter().filter_map(|fault| fault.component.as_deref())),
        ["forgetful", "split"]
    );
    assert!(!folder.path("state").exists());
}

#[test]
fn a_key_that_is_not_that_of_the_tuples_is_an_error() {
    #[derive(Default)]
    struct Astray(Keyed<u64>);

    impl Bolt for Astray {
        fn state<'a>(&'a mut self, states: &mut States<'a>) {
            states.keyed("counts", ["key"], &mut self.0);
        }

        fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
            *self.0.entry("all".into()) += 1;
            Ok(())
        }
    }

    let folder = Folder::new();
    let mut topology = folder.topology();
    add_keys(&mut topology, 20, 1);
    topology.bolt("astray", Astray::default).parallelism(2).from("keys");
    let error = Simulation::new(topology, 0).unwrap().finish().unwrap_err().to_string();
    assert_says(&error, "is not the value of the fields that it is keyed by");
}

#[test]
fn two_handles_can_be_swapped() {
    #[derive(Default)]
    struct Swapping([Keyed<u64>; 2]);

    impl Bolt for Swapping {
        fn state<'a>(&'a mut self, states: &mut States<'a>) {
            let [first, second] = &mut self.0;
            states.keyed("first", ["key"], first).keyed("second", ["key"], second);
        }

        fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
            *self.0[0].entry(tuple.get(0)?) += 1;
            if tuple.get::<i64>(0)? % 100 == 99 {
                self.0.swap(0, 1);
            }
            Ok(())
        }

        fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
            self.0.iter().flat_map(Keyed::iter).for_each(|(key, &count)| out.emit((key, count)));
            Ok(())
        }
    }

    let folder = Folder::new();
    run_disturbed(0, |_| {
        let mut topology = folder.topology();
        add_keys(&mut topology, 600, 1);
        topology.bolt("swap", Swapping::default).outputs(["key", "count"]).from("keys");
        add_sink(&mut topology, &folder, "swap");
        topology
    });
    assert_eq!(folder.sorted("out"), counted(600, 1));
}

#[test]
fn a_type_that_could_never_be_restored_fails_its_first_checkpoint() {
    #[derive(Default)]
    struct Untagged(State<Vec<serde_json::Value>>);

    impl Bolt for Untagged {
        fn state<'a>(&'a mut self, states: &mut States<'a>) {
            states.add("seen", &mut self.0);
        }

        fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
            self.0.push("one".into());
            Ok(())
        }
    }

    let folder = Folder::new();
    let mut topology = folder.topology();
    add_keys(&mut topology, 1, 1);
    topology.bolt("untagged", Untagged::default).from("keys");
    let error = Simulation::new(topology, 0).unwrap().finish().unwrap_err().to_string();
    assert_says(&error, "the state `seen` cannot be saved: its type needs a format with names");
}

#[test]
fn expiring_state_keeps_its_times_through_restarts() {
    struct Visits(Expiring<u64>);

    impl Bolt for Visits {
        fn state<'a>(&'a mut self, states: &mut States<'a>) {
            states.expiring("visits", ["key"], &mut self.0);
        }

        fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
            let (key, time): (Key<'_>, i64) = tuple.unpack()?;
            let visits = self.0.entry(key, Timestamp::from_millis(time));
            *visits += 1;
            out.emit((time, *visits));
            Ok(())
        }
    }

    // Each of five keys comes ten times, and then pauses for longer than it lasts.
    let time = |n: i64| n + n / 50 * 100;
    let folder = Folder::new();
    run_disturbed(0, |tasks| {
        let mut topology = folder.topology();
        let rows = move || IterSpout::new((0..300).map(move |n| (n % 5, time(n))));
        topology.spout("in", move || RateLimit::new(rows(), 1_000.0)).outputs(["key", "time"]);
        let visits = topology.bolt("visits", || Visits(Expiring::after(ms(20))));
        visits.outputs(["time", "visits"]).parallelism(tasks).from("in");
        add_sink(&mut topology, &folder, "visits");
        topology
    });
    let mut expected = Vec::from_iter((0..300).map(|n| format!("{}\t{}", time(n), n % 50 / 5 + 1)));
    expected.sort_unstable();
    assert_eq!(folder.sorted("out"), expected);
}
