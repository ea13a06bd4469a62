//! The JSON Schema of topology files, made from the types that read them.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::Parts;
use super::build::Heading;
use super::component::{Common, Identity};
use super::edges::{Destination, Edge, Inputs};
use super::parts::Part;
use super::settings::{Overall, Settings};

type Of = fn(&mut SchemaGenerator) -> Schema;

impl Parts {
    /// The JSON Schema of the files that these parts can run, for an editor.
    pub fn schema(&self) -> String {
        let all = &mut SchemaSettings::draft07().into_generator();
        let shared: [Of; 3] = [Identity::json_schema, Common::json_schema, Settings::json_schema];
        let spout = component(&shared, &self.spouts, all);
        let bolt = component(&[&shared[..], &[Inputs::json_schema]].concat(), &self.bolts, all);
        let mut file = merged(&[Heading::json_schema], all);
        let sections = [
            (
                "parameters",
                json!({"type": ["object", "null"], "description": "Each parameter's default, or null if it must be given."}),
            ),
            ("config", merged(&[Overall::json_schema, Settings::json_schema], all)),
            ("spouts", json!({"type": "array", "items": spout})),
            ("bolts", json!({"type": "array", "items": bolt})),
            (
                "streams",
                json!({"type": "array", "items": merged(&[Destination::json_schema, Edge::json_schema], all)}),
            ),
        ];
        sections.into_iter().for_each(|(key, section)| file["properties"][key] = section);
        file["required"] = json!(["spouts"]);
        file["title"] = json!("Eyewall topology");
        file["$schema"] = json!(all.settings().meta_schema);
        file["definitions"] = all.take_definitions(true).into();

        if let Ok(schema) = <&mut Schema>::try_from(&mut file) {
            RecursiveTransform(as_files_are_read).transform(schema);
        }
        file["definitions"]["Parameter"] = json!({"type": "string", "pattern": "\\$\\{.+\\}"});
        format!("{file}\n")
    }
}

/// One object with the properties of several structs.
fn merged(structs: &[Of], all: &mut SchemaGenerator) -> Value {
    let (mut object, mut properties, mut required) =
        (json!({"type": "object"}), Map::new(), vec![]);
    for schema in structs.iter().rev().map(|schema| schema(all).to_value()) {
        properties.extend(schema["properties"].as_object().cloned().unwrap_or_default());
        required.extend(schema["required"].as_array().cloned().unwrap_or_default());
        if let Some(description) = schema.get("description") {
            object["description"] = description.clone();
        }
    }
    (object["properties"], object["required"]) = (properties.into(), required.into());
    object
}

fn component<Role: ?Sized>(
    shared: &[Of],
    parts: &BTreeMap<String, Part<Role>>,
    all: &mut SchemaGenerator,
) -> Value {
    let mut object = merged(shared, all);
    for (name, part) in parts {
        let is_own = part.schemas[0](all).get("type").is_none();
        object["properties"][name] = if is_own {
            json!({})
        } else {
            let mut options = merged(&part.schemas, all);
            // Its first option may stand alone.
            options["type"] = json!(["object", "array", "string", "number", "boolean", "null"]);
            options
        };
    }
    object["oneOf"] = parts.keys().map(|name| json!({"required": [name]})).collect();
    object
}

/// Unknown keys are faults, and a parameter may stand for any value.
fn as_files_are_read(schema: &mut Schema) {
    schema.remove("format");
    if schema.get("required").and_then(Value::as_array).is_some_and(Vec::is_empty) {
        schema.remove("required");
    }
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for property in properties.values_mut().filter_map(Value::as_object_mut) {
        let description = property.remove_entry("description");
        let mut choices = alternatives(std::mem::take(property).into());
        choices.push(json!({"$ref": "#/definitions/Parameter"}));
        property.extend(description.into_iter().chain([("anyOf".to_owned(), choices.into())]));
    }
    schema.insert("additionalProperties".to_owned(), false.into());
}

/// The choices of nested `anyOf`s, in one list.
fn alternatives(mut schema: Value) -> Vec<Value> {
    match schema.get_mut("anyOf").and_then(Value::as_array_mut) {
        Some(choices) => choices.drain(..).flat_map(alternatives).collect(),
        None => vec![schema],
    }
}
