//! Values on their way through Storm, which must come out as they went in.
//!
//! Null, bools, integers and most text are plain JSON. Any other value is text that begins with `~`
//! and a letter for its kind. Storm would read a long number, a list or a map into a class that it
//! cannot send to another worker.

use anyhow::{Context as _, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value as Json;

use crate::{Decimal, Timestamp, Value, ValueRef};

pub(super) fn encode(value: ValueRef<'_>) -> Result<Json> {
    Ok(match nest(value)? {
        json @ (Json::Array(_) | Json::Object(_)) => format!("~j{json}").into(),
        json => json,
    })
}

fn nest(value: ValueRef<'_>) -> Result<Json> {
    Ok(match value {
        ValueRef::Null => Json::Null,
        ValueRef::Bool(truth) => truth.into(),
        ValueRef::Int(int) => int.into(),
        ValueRef::Text(text) if text.starts_with('~') => format!("~s{text}").into(),
        ValueRef::Text(text) => text.into(),
        ValueRef::Float(float) => format!("~f{float:?}").into(),
        ValueRef::Decimal(decimal) => format!("~d{decimal}").into(),
        ValueRef::Timestamp(time) => format!("~t{}", time.as_nanos()).into(),
        ValueRef::Bytes(bytes) => format!("~b{}", BASE64_STANDARD.encode(bytes)).into(),
        ValueRef::List(list) => {
            list.iter().map(|item| nest(item.as_ref())).collect::<Result<_>>()?
        }
        ValueRef::Map(map) => (map.iter())
            .map(|(key, item)| Ok((&**key, nest(item.as_ref())?)))
            .collect::<Result<_>>()?,
        ValueRef::Object(_) => bail!("an object cannot leave its process"),
    })
}

pub(super) fn decode(json: &Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => (*truth).into(),
        Json::Number(number) => number.as_i64().context("a number is not an integer")?.into(),
        Json::Array(items) => Value::List(items.iter().map(decode).collect::<Result<_>>()?),
        Json::Object(map) => {
            let entries = map.iter().map(|(key, item)| Ok((key.as_str(), decode(item)?)));
            Value::Map(entries.collect::<Result<_>>()?)
        }
        Json::String(text) => match text.split_at_checked(2) {
            Some(("~s", text)) => text.into(),
            Some(("~f", float)) => float.parse::<f64>()?.into(),
            Some(("~d", decimal)) => {
                Decimal::from_str_exact(decimal).map_err(anyhow::Error::msg)?.into()
            }
            Some(("~t", nanos)) => Timestamp::from_nanos(nanos.parse()?).into(),
            Some(("~b", bytes)) => BASE64_STANDARD.decode(bytes)?.into(),
            Some(("~j", json)) => decode(&serde_json::from_str(json)?)?,
            _ => text.as_str().into(),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tuple::Object;

    #[test]
    fn every_kind_comes_back_as_it_was() {
        let decimal = Decimal::from_str_exact("-79228162514264337593543950.330").unwrap();
        let mut values = crate::values![
            None::<i64>,
            true,
            i64::MIN,
            -0.0,
            f64::NAN,
            f64::NEG_INFINITY,
            f64::MIN_POSITIVE,
            decimal,
            "",
            "~",
            "~f1",
            "aé",
            vec![0_u8, 255],
            Timestamp::MIN
        ];
        values.push(values.clone().into());
        values.push(Value::Map([("~j", Value::from(values.clone()))].into_iter().collect()));
        for value in values {
            let json = encode(value.as_ref()).unwrap();
            assert!(!(json.is_array() || json.is_object() || json.is_f64()), "{json}");
            let back = decode(&json).unwrap();
            assert_eq!((&back, format!("{back:?}")), (&value, format!("{value:?}")));
        }
        assert!(encode(Value::from(Object::new(())).as_ref()).is_err());
    }
}
