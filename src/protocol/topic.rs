//! The topics that a socket can subscribe to.

use std::fmt;

use crate::error::{Result, fail};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic<'a> {
    Job(&'a str),
    Jobs,
    Library,
    Media(&'a str),
    Models,
    Sources,
    Source(&'a str),
    Picture(&'a str),
    /// The only kind to which clients publish. Its name may hold slashes.
    App(&'a str),
}

impl<'a> Topic<'a> {
    /// One topic of each kind, with `name` wherever a kind takes one.
    pub fn kinds(name: &'a str) -> [Self; 9] {
        use Topic::*;
        [Job(name), Jobs, Library, Media(name), Models, Sources, Source(name), Picture(name), App(name)]
    }

    pub fn parse(topic: &'a str) -> Result<Self> {
        if let Some(name) = topic.strip_prefix("app/").filter(|name| !name.is_empty()) {
            return Ok(Self::App(name));
        }
        let name = topic.split('/').nth(1).filter(|name| !name.is_empty()).unwrap_or("NAME");
        let Some(known) = Self::kinds(name).into_iter().find(|kind| kind.to_string() == topic) else {
            let kinds = Self::kinds("NAME").map(|kind| kind.to_string()).join(", ");
            fail!(BadRequest, "there is no topic {topic:?}; use one of {kinds}")
        };
        Ok(known)
    }
}

impl fmt::Display for Topic<'_> {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Job(id) => write!(text, "job/{id}"),
            Self::Jobs => write!(text, "jobs"),
            Self::Library => write!(text, "library"),
            Self::Media(id) => write!(text, "media/{id}"),
            Self::Models => write!(text, "models"),
            Self::Sources => write!(text, "live"),
            Self::Source(name) => write!(text, "live/{name}"),
            Self::Picture(name) => write!(text, "live/{name}/picture"),
            Self::App(name) => write!(text, "app/{name}"),
        }
    }
}
