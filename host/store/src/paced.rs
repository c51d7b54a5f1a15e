//! A file that is written no faster than its run's rate.

use std::io::{self, Write};

use hbulk_base::Watch;
use hbulk_fs::{Closing, Sink};

pub(crate) struct Paced {
    sink: Box<dyn Sink>,
    watch: Watch,
    portion: usize,
}

impl Paced {
    pub(crate) fn around(sink: Box<dyn Sink>, watch: &Watch) -> Box<dyn Sink> {
        match watch.portion(1) {
            Some(portion) => Box::new(Paced { sink, watch: watch.clone(), portion: portion.max(1) as usize }),
            None => sink,
        }
    }
}

impl Write for Paced {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.sink.write(&bytes[..bytes.len().min(self.portion)])?;
        self.watch.pay(written as u64, || Ok(())).map_err(io::Error::other)?;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

impl Sink for Paced {
    fn finish(self: Box<Self>) -> io::Result<Closing> {
        self.sink.finish()
    }
}
