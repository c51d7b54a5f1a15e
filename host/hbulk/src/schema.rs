//! A table's families and settings, as far as the user may see them.
//!
//! HBase shows them only to those with CREATE or ADMIN, and reading or putting cells takes neither. For other users, what
//! the settings would have told is found out in another way, or refused, or named in a note.

use hbulk_base::{Error, ErrorKind, Result, Risk, Watch};
use hbulk_hbase::{Client, Denial, Error as HBaseError, FamilyDescriptor, TableDescriptor, TableName};
use hbulk_hfile::Printable;
use hbulk_phoenix::has_phoenix;
use hbulk_table::attribute::VERSIONS;
use hbulk_table::{Guards, Way, family_of, is_there};

pub(crate) struct Schema {
    /// If it is hidden, this has only the families that were asked for, and they keep every cell.
    pub(crate) descriptor: TableDescriptor,
    /// Why it is hidden, if it is.
    pub(crate) denial: Option<Denial>,
}

impl Schema {
    /// `None` if there is no such table. A disabled one is an error. A hidden one is asked for each of `families`.
    pub(crate) fn find(client: &Client, table: &TableName, families: &[&[u8]]) -> Result<Option<Schema>> {
        let described = match client.describe(table) {
            Ok(None) => return Ok(None),
            Ok(Some(descriptor)) => Ok(descriptor),
            Err(HBaseError::Denied(denial)) => Err(*denial),
            Err(error) => return Err(error.into()),
        };
        if !is_there(client, table)? {
            return Ok(None);
        }
        let denial = match described {
            Ok(descriptor) => return Ok(Some(Schema { descriptor, denial: None })),
            Err(denial) => denial,
        };
        let mut descriptor = TableDescriptor::new(table.clone(), Vec::new());
        for &family in families {
            if descriptor.family(family).is_none() && client.has_family(table, None, family)? {
                descriptor.families.push(FamilyDescriptor::new(family).with(VERSIONS, i32::MAX.to_string()));
            }
        }
        Ok(Some(Schema { descriptor, denial: Some(denial) }))
    }

    pub(crate) fn of(client: &Client, table: &TableName, families: &[&[u8]]) -> Result<Schema> {
        Schema::find(client, table, families)?.ok_or_else(|| HBaseError::TableNotFound(table.clone()).into())
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.denial.is_some()
    }

    /// `family` is one of those that were asked for.
    pub(crate) fn check_has(&self, family: &[u8]) -> Result<()> {
        if self.is_hidden() && self.descriptor.family(family).is_none() {
            let message = format!("table {} has no family `{}`", self.descriptor.name, Printable(family));
            return Err(Error::new(ErrorKind::Cluster, message).help("add the family to the table, or name another"));
        }
        family_of(&self.descriptor, &String::from_utf8_lossy(family)).map(drop)
    }

    /// An error that gives `what` as the reason why the settings are needed, if they are hidden.
    pub(crate) fn require_for(&self, what: &'static str) -> Result<()> {
        match &self.denial {
            Some(denial) => Err(HBaseError::Denied(Box::new(Denial { purpose: what, ..denial.clone() })).into()),
            None => Ok(()),
        }
    }

    /// A row is deleted family by family, so one that is not known would keep its cells.
    pub(crate) fn require_every_family(&self) -> Result<()> {
        self.require_for("list its families, so that whole rows can be deleted")
    }

    /// Stands in for the [`Guards`] that hidden settings blind. The servers themselves refuse puts to a read-only table.
    pub(crate) fn check_blind_puts(&self, client: &Client, guards: &Guards, watch: &Watch) -> Result<()> {
        if !self.is_hidden() {
            return Ok(());
        }
        let refuse = |risk, what| self.require_for(what).or_else(|error| error.unless_allowed(risk, &guards.allowed));
        if guards.way == (Way::Puts { skip_the_log: true }) {
            refuse(Risk::Replicated, "see that it is not replicated, before writes skip the log")?;
        }
        if !guards.allowed.contains(&Risk::Phoenix) && has_phoenix(client)? {
            refuse(Risk::Phoenix, "see that it is not one of this cluster's Phoenix tables")?;
        }
        self.note(watch, "it was not checked whether its TTL or VERSIONS hide any of the cells");
        Ok(())
    }

    /// Tells what follows from the settings being hidden, if they are.
    pub(crate) fn note(&self, watch: &Watch, consequence: &str) {
        if let Some(Denial { user, right, .. }) = &self.denial {
            let table = &self.descriptor.name;
            watch.note(format!("without {right}, user {user} cannot see the settings of {table}, so {consequence}"));
        }
    }
}
