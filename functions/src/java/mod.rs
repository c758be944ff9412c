//! The parts of Java's library that Hive's and Spark's functions expose.

pub mod date_pattern;
pub mod printf;
pub mod random;
pub mod regex;

use std::sync::Arc;

use crate::{Call, Result};

type Compile<T> = Box<dyn Fn(&str) -> Result<T> + Send + Sync>;

/// What a pattern argument compiles to. A constant is compiled once, when the statement is bound.
pub struct Compiled<T> {
    constant: Option<Arc<T>>,
    last: std::sync::Mutex<Option<(String, Arc<T>)>>,
    compile: Compile<T>,
}

impl<T> Compiled<T> {
    pub fn new(call: &Call, index: usize, compile: impl Fn(&str) -> Result<T> + Send + Sync + 'static) -> Result<Self> {
        let constant = call.arguments[index].as_text().map(&compile).transpose()?.map(Arc::new);
        Ok(Self { constant, last: Default::default(), compile: Box::new(compile) })
    }

    #[inline]
    pub fn with<R>(&self, text: &str, work: impl FnOnce(&T) -> R) -> Result<R> {
        match &self.constant {
            Some(constant) => Ok(work(constant)),
            None => Ok(work(&*self.latest(text)?)),
        }
    }

    fn latest(&self, text: &str) -> Result<Arc<T>> {
        let mut last = self.last.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        match last.as_ref().filter(|(known, _)| known == text) {
            Some((_, compiled)) => Ok(compiled.clone()),
            None => Ok(last.insert((text.to_owned(), Arc::new((self.compile)(text)?))).1.clone()),
        }
    }
}
