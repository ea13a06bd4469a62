//! Finds the function that a call means, and checks its arguments.

use std::ops::RangeInclusive;

use anyhow::{Result, anyhow, bail, ensure};

use super::arithmetic::Arithmetic;
use super::brief;
use super::calendar::Unit;
use super::cast::Target;
use super::compile::{Compiler, first, nodes};
use super::functions::{Function, Param, Returns, part_number};
use super::node::Node;
use super::operators::{NUMBERS, TIMES, call};
use super::pattern::{Rewrite, Syntax, regex};
use super::term::{Call, Form};
use super::types::{Type, Typed, make_comparable, unify};
use crate::tuple::{Kind, Timestamp, Value, ValueRef, suggestion};

/// A function, or something that is written as one and compiled in its own way.
#[derive(Clone)]
pub(super) enum Callee {
    Function(&'static Function),
    Operator(Form),
    Coalesce,
    RegexpExtract,
    RegexpReplace,
}

const REGEX_MATCH: Form = Form::Match { syntax: Syntax::Regex, ignore_case: false };

static SPECIAL: [(&str, RangeInclusive<usize>, Callee); 7] = [
    ("coalesce", 1..=usize::MAX, Callee::Coalesce),
    ("if", 3..=3, Callee::Operator(Form::Case { has_subject: false })),
    ("div", 2..=2, Callee::Operator(Form::Arithmetic(Arithmetic::Quotient))),
    ("mod", 2..=2, Callee::Operator(Form::Arithmetic(Arithmetic::Remainder))),
    ("regexp_like", 2..=2, Callee::Operator(REGEX_MATCH)),
    ("regexp_extract", 2..=3, Callee::RegexpExtract),
    ("regexp_replace", 3..=3, Callee::RegexpReplace),
];

/// Other names, each with the usual one.
const SYNONYMS: [(&str, &str); 6] = [
    ("ifnull", "coalesce"),
    ("pow", "power"),
    ("ceiling", "ceil"),
    ("char_length", "length"),
    ("regexp_matches", "regexp_like"),
    ("instr", "strpos"),
];

/// `aggregates` are the names that the caller handles itself.
pub(super) fn find(call: &Call, aggregates: &[&str]) -> Result<Callee> {
    let synonym = SYNONYMS.iter().find(|(other, _)| *other == call.name);
    let name = synonym.map_or(call.name.as_str(), |(_, usual)| usual);
    let known = SPECIAL.iter().cloned().chain(Function::all().map(|function| {
        let count = function.params.len();
        let most = if function.repeats { usize::MAX } else { count };
        (function.name, count - function.optional..=most, Callee::Function(function))
    }));
    let Some((_, counts, callee)) = known.clone().find(|(known, ..)| *known == name) else {
        let name = brief(name);
        if aggregates.is_empty() && ["count", "sum", "avg", "min", "max"].contains(&&*name) {
            bail!("`{name}` is an aggregate, which only a window's select or having can call");
        }
        let names = aggregates.iter().copied().chain(known.map(|(name, ..)| name));
        bail!("there is no function `{name}`{}", suggestion(&name, names));
    };
    ensure!(
        !call.star && !call.distinct && call.filter.is_none(),
        "`{name}` is not an aggregate, so it takes no `*`, DISTINCT or FILTER"
    );
    let wanted = match (*counts.start(), *counts.end()) {
        _ if counts.contains(&call.args.len()) => return Ok(callee),
        (least, usize::MAX) => format!("at least {least}"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} or {most}"),
    };
    bail!("`{}` takes {wanted} argument(s), not {}", call.name, call.args.len())
}

impl Compiler {
    pub(super) fn call(&mut self, callee: Callee, args: Vec<Typed>) -> Result<Typed> {
        self.folded(args, |this, mut args| match callee {
            Callee::Function(function) => this.function(function, args),
            Callee::Operator(form) => this.apply(&form, args),
            Callee::Coalesce => {
                let of = unify(&mut args.iter_mut().collect::<Vec<_>>())?;
                Ok(Typed { node: Node::Coalesce(nodes(args)), of })
            }
            Callee::RegexpExtract | Callee::RegexpReplace => {
                this.count_pattern()?;
                args[0].expect(&[Kind::Text], "text")?;
                let regex = regex(args[1].constant_text("a pattern")?, false)?;
                let rewrite = match (callee, args.get(2).map(|last| last.node.constant())) {
                    (Callee::RegexpReplace, _) => {
                        Rewrite::replace(regex, args[2].constant_text("a replacement")?)?
                    }
                    (_, None) => Rewrite::extract(regex, None)?,
                    (_, Some(Some(&Value::Int(group)))) => Rewrite::extract(regex, Some(group))?,
                    _ => bail!("the group must be a constant int"),
                };
                let node = Node::Rewrite(first(args), Box::new(rewrite));
                Ok(Typed { node, of: Type::Of(Kind::Text) })
            }
        })
    }

    fn function(&mut self, function: &'static Function, mut args: Vec<Typed>) -> Result<Typed> {
        let says_epoch = |part: &Typed| {
            part.constant_text("a part").is_ok_and(|part| part.eq_ignore_ascii_case("epoch"))
        };
        match (function.name, &mut args[..]) {
            ("date_part", [part, _]) if says_epoch(part) => {
                let epoch = Function::all().find(|function| function.name == "epoch");
                return self.function(epoch.expect("it is listed"), args.split_off(1));
            }
            ("epoch" | "epoch_ms" | "epoch_ns", [time]) => {
                time.read_as_interval();
                if time.of == Type::Interval {
                    // An interval is as long as the time that it leads to from the epoch.
                    args.push(Typed::constant(Timestamp::default().into()));
                    args = vec![self.apply(&Form::Arithmetic(Arithmetic::Add), args)?];
                }
            }
            ("nullif", [value, other]) => make_comparable(&mut value.clone(), other)?,
            _ => {}
        }
        for (index, arg) in args.iter_mut().enumerate() {
            let param = function.params[index.min(function.params.len() - 1)];
            check(param, arg).map_err(|error| anyhow!("argument {}: {error:#}", index + 1))?;
        }
        if let ("strftime", [_, Typed { node: Node::Constant(format), .. }]) =
            (function.name, &args[..])
        {
            self.try_out(function, &[ValueRef::Timestamp(Timestamp::default()), format.as_ref()])?;
        }
        let of = match function.returns {
            Returns::Always(kind) => Type::Of(kind),
            Returns::First => args[0].of,
            Returns::Common => unify(&mut args.iter_mut().collect::<Vec<_>>())?,
        };
        Ok(call(function, args, of))
    }
}

fn check(param: Param, arg: &mut Typed) -> Result<()> {
    match param {
        Param::Any => Ok(()),
        Param::Text => arg.expect(&[Kind::Text], "text"),
        Param::Int => arg.expect(&[Kind::Int], "an int"),
        Param::Number => arg.expect(NUMBERS, "a number"),
        Param::Sized => {
            arg.expect(&[Kind::Text, Kind::Bytes, Kind::List, Kind::Map], "text, a list or a map")
        }
        Param::Time => {
            if let Some(number) = arg.of.kind().filter(|kind| NUMBERS.contains(kind)) {
                Target::Plain(Kind::Timestamp).check(number)?;
            }
            arg.expect(TIMES, "a timestamp")?;
            arg.adapt_to(Type::TIMESTAMP)
        }
        Param::Unit | Param::Part => {
            let name = arg.constant_text("a unit of time")?;
            let number = if param == Param::Unit {
                name.parse::<Unit>()? as usize
            } else {
                part_number(name)?
            };
            *arg = Typed::constant(number.into());
            Ok(())
        }
    }
}
