//! What listings or a lock say of the arguments that rules and pins name.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::call_rule::EACH;
use super::document::Document;
use crate::json::{Raw, schema};

/// Names and their schemas: a server's tools, or an object's fields.
pub type Schemas<'a> = Rc<IndexMap<String, Vec<Raw<'a>>>>;

/// Reads each server and each schema once, however many rules name it.
pub struct Arguments<'a> {
    document: &'a Document<'a>,
    tools: HashMap<&'a str, Option<Rc<IndexMap<&'a str, Raw<'a>>>>>,
    /// By where the object's schema is in memory.
    fields: HashMap<*const u8, Schemas<'a>>,
}

pub enum Found<'a> {
    /// The value's schemas, one for each branch that declares it.
    Declared(Vec<Raw<'a>>),
    /// The step with this index is not among these fields.
    Missing(usize, Schemas<'a>),
    /// The schema leaves it open.
    Unknown,
}

impl<'a> Arguments<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
        Self { document, tools: HashMap::new(), fields: HashMap::new() }
    }

    /// A server's input schemas by tool, if they are known.
    pub fn tools(&mut self, label: &'a str) -> Option<Rc<IndexMap<&'a str, Raw<'a>>>> {
        let read = || self.document.input_schemas(label).map(Rc::new);
        self.tools.entry(label).or_insert_with(read).clone()
    }

    /// `object` is a part of `input_schema`, or all of it.
    pub fn fields(&mut self, object: Raw<'a>, input_schema: Raw<'a>) -> Schemas<'a> {
        let read = || {
            let mut fields = IndexMap::<_, Vec<_>>::new();
            for (name, field) in schema::fields(object, input_schema) {
                fields.entry(name.into_owned()).or_default().push(field);
            }
            Rc::new(fields)
        };
        self.fields.entry(object.text().as_ptr()).or_insert_with(read).clone()
    }

    pub fn find(&mut self, input_schema: Raw<'a>, steps: &[String]) -> Found<'a> {
        let mut schemas = vec![input_schema];
        for (index, step) in steps.iter().enumerate() {
            let [parent] = schemas[..] else { return Found::Unknown };
            let fields = self.fields(parent, input_schema);
            let said = |keyword| {
                let mut branches = schema::branches(parent, input_schema).into_iter();
                branches.find_map(|branch| Some(branch.get(keyword)).filter(|it| it.is_object()))
            };
            schemas = match fields.get(step).filter(|_| step != EACH) {
                Some(declared) => declared.clone(),
                None if (step == EACH || step.parse::<usize>().is_ok()) && fields.is_empty() => {
                    said("items").into_iter().collect()
                }
                None if said("additionalProperties").or(said("patternProperties")).is_some() => {
                    return Found::Unknown;
                }
                None if fields.is_empty() && said("properties").is_none() => return Found::Unknown,
                None => return Found::Missing(index, fields),
            };
        }
        Found::Declared(schemas)
    }
}
