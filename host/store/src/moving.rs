//! A file that HBase may move while it is read, as from a store to the archive.

use std::io::{self, Read, Seek, SeekFrom};

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::{Location, Readable};

pub(crate) struct Moving {
    places: Vec<Location>,
    /// The one that is open.
    place: usize,
    file: Box<dyn Readable>,
    position: u64,
    read_ahead: u64,
}

impl Moving {
    /// `places` are where the file may be, in the order in which it would pass them. There is at least one.
    pub(crate) fn open(places: &[Location], read_ahead: u64) -> Result<Moving> {
        let (place, mut file) = find(places)?;
        file.limit_read_ahead(read_ahead);
        Ok(Moving { places: places.into(), place, file, position: 0, read_ahead })
    }

    pub(crate) fn location(&self) -> &Location {
        &self.places[self.place]
    }

    /// Gives `fault` back, unless the file has moved.
    fn follow(&mut self, fault: io::Error) -> io::Result<()> {
        match find(&self.places) {
            Ok((place, mut file)) if place != self.place => {
                file.limit_read_ahead(self.read_ahead);
                file.seek(SeekFrom::Start(self.position))?;
                (self.place, self.file) = (place, file);
                Ok(())
            }
            _ => Err(fault),
        }
    }
}

fn find(places: &[Location]) -> Result<(usize, Box<dyn Readable>)> {
    if let [only] = places {
        return Ok((0, only.open()?));
    }
    // A clone's files move against that order, and may slip past one round.
    for (place, location) in places.iter().enumerate().cycle().take(2 * places.len()) {
        if let Some(file) = location.open_if_there()? {
            return Ok((place, file));
        }
    }
    let missing = Error::new(ErrorKind::Input, format!("the HFile {} is missing", places[0].name()));
    let missing = places.iter().fold(missing, |error, place| error.quote(format!("it is not {place}")));
    Err(missing.help("a snapshot keeps its files until it is deleted; a copy must hold all that it links to"))
}

impl Read for Moving {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = match self.file.read(buffer) {
            Err(fault) if self.places.len() > 1 => self.follow(fault).and_then(|()| self.file.read(buffer))?,
            read => read?,
        };
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Moving {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}
