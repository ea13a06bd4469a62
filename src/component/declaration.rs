use crate::tuple::{DEFAULT_STREAM, FieldSpec};

/// What a component says about itself, in [`Bolt::declare`](crate::Bolt::declare) or
/// [`Spout::declare`](crate::Spout::declare). Declaring a stream again replaces it.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub(crate) streams: Vec<StreamSpec>,
    pub(crate) reads: Vec<FieldSpec>,
    pub(crate) blocks: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct StreamSpec {
    pub(crate) name: String,
    pub(crate) fields: Vec<FieldSpec>,
    pub(crate) direct: bool,
}

impl Declaration {
    /// The fields of the default stream, as `["word"]` or `[("word", Kind::Text)]`.
    pub fn outputs(&mut self, fields: impl IntoIterator<Item: Into<FieldSpec>>) -> &mut Self {
        self.stream(DEFAULT_STREAM, fields)
    }

    /// A named stream.
    pub fn stream(
        &mut self,
        name: &str,
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
    ) -> &mut Self {
        self.add_stream(name, fields, false)
    }

    /// A stream on which each emit names the task that gets the tuple.
    pub fn direct_stream(
        &mut self,
        name: &str,
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
    ) -> &mut Self {
        self.add_stream(name, fields, true)
    }

    /// Fields that every input of this bolt must have. Names are checked at build, and so are types
    /// where both sides declare them.
    pub fn reads(&mut self, fields: impl IntoIterator<Item: Into<FieldSpec>>) -> &mut Self {
        self.reads.extend(fields.into_iter().map(Into::into));
        self
    }

    /// The component sleeps or waits for I/O, so each of its executors gets a thread of its own.
    /// That is unpinned, unless the component asks for cores.
    pub fn blocking(&mut self) -> &mut Self {
        self.blocks = true;
        self
    }

    fn add_stream(
        &mut self,
        name: &str,
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
        direct: bool,
    ) -> &mut Self {
        self.streams.retain(|stream| stream.name != name);
        let fields = fields.into_iter().map(Into::into).collect();
        self.streams.push(StreamSpec { name: name.to_owned(), fields, direct });
        self
    }
}
