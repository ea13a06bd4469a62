//! Random input, from a fixed seed.

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::logs::LINE;
use crate::support::*;

fn config() -> ProptestConfig {
    let seeded = RngSeed::Fixed(5);
    ProptestConfig {
        cases: 128,
        rng_seed: seeded,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Text that is made of the pieces that the parsers look for.
fn soup(most: usize) -> impl Strategy<Value = String> {
    const PIECES: &str = "\"~\"\"~,~,~;~\t~ ~\n~\n~\r\n~\\~é~\u{feff}~−~\0~{~}~[~]~] \"~:~\"a\":~null~-~+~.~/~0~1~12~\
        2024~999999999999~e~E+~T~Z~Jan~PM~a~b~2024-01-31~14:05~sep=~=";
    vec(select(PIECES.split('~').collect::<Vec<_>>()), 0..most).prop_map(|pieces| pieces.concat())
}

fn text_table() -> impl Strategy<Value = Vec<Vec<String>>> {
    vec(vec(soup(6).prop_map(|cell| format!("<{cell}>")), 3), 1..8)
}

fn texts(table: &[Vec<String>]) -> Vec<Vec<Value>> {
    table.iter().map(|row| row.iter().map(|cell| cell.as_str().into()).collect()).collect()
}

fn written(rows: Vec<Vec<Value>>, output: Output) -> Vec<u8> {
    let (folder, mut topology) = (Folder::new(), Topology::new("write"));
    topology.spout("rows", move || IterSpout::new(rows.clone())).outputs(["a", "b", "c"]);
    topology.operator("sink", Sink::file(folder.path("out")).format(output)).shuffle("rows");
    Simulation::new(topology, 0).unwrap().finish().unwrap();
    std::fs::read(folder.path("out")).unwrap()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_input_is_read_or_refused_at_the_start(text in soup(40), byte: u8, cut in 0..LINE.len()) {
        let formats = [
            (Format::csv(), text.clone()),
            (Format::csv().columns(["a"]), format!("a,b\n{text}")),
            (Format::csv().header(false).columns(["a", "b"]), text.clone()),
            (Format::json_lines(), format!("{{\"a\":1}}\n{{\"a\":{text}}}")),
            (Format::combined_log(), format!("{}{text}{}", &LINE[..cut], &LINE[cut..])),
            (Format::regex("(?<a>[^,]*),(?<b>.)?"), text.clone()),
        ];
        for (format, text) in formats {
            let folder = Folder::new();
            let source = Source::file(folder.write("in", [text.as_bytes(), &[byte]].concat())).format(format);
            if source.clone().spout().is_ok() {
                read_source(source, 1).unwrap();
            }
        }
    }

    #[test]
    fn every_cell_becomes_a_row_or_a_dead_letter(cells in vec(soup(8), 40)) {
        let rows = cells.iter().map(|cell| format!("x,\"{}\"\n", cell.replace('"', "\"\"")));
        let contents = format!("id,v\n{}{}", past_the_head(&format!("{:40000},\n", "x")), rows.collect::<String>());
        for kind in [Kind::Int, Kind::Float, Kind::Decimal, Kind::Timestamp, Kind::Bool] {
            let found = read(Format::csv().types([("v", kind)]), &contents);
            prop_assert_eq!(found.rows.len() + found.bad.len(), 9 + cells.len());
        }
    }

    #[test]
    fn what_the_csv_crate_writes_is_read_back(table in text_table(), delimiter in select(&b",;\t"[..]), crlf: bool) {
        let end = if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).terminator(end).from_writer(vec![]);
        writer.write_record(["a", "b", "c"]).unwrap();
        table.iter().for_each(|row| writer.write_record(row).unwrap());
        let contents = writer.into_inner().unwrap();
        prop_assert_eq!(read(Format::csv(), contents).rows, texts(&table));
    }

    #[test]
    fn what_the_sink_writes_is_read_back_by_the_csv_crate(table in text_table()) {
        let contents = written(texts(&table), Output::Csv);
        let found: Vec<Vec<String>> = csv::Reader::from_reader(&contents[..]).deserialize::<Vec<String>>().map(Result::unwrap).collect();
        prop_assert_eq!(found, table);
    }

    #[test]
    fn numbers_and_times_survive_a_round_trip(int: i64, float: f64, nanos: i64, text in soup(6)) {
        let rows = vec![values![int, float, Timestamp::from_nanos(nanos)]];
        prop_assert_eq!(&read(Format::csv(), written(rows.clone(), Output::Csv)).rows, &rows);
        let rows = [rows, vec![values![format!("<{text}"), values![float], Timestamp::MAX]]].concat();
        prop_assert_eq!(&read(Format::json_lines(), written(rows.clone(), Output::Jsonl)).rows, &rows);
    }
}
