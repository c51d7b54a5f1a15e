//! Reads forward through one range of a table, and skips long stretches that are of no interest.

use hbulk_base::{Result, Watch};
use hbulk_hbase::{Cell, Client, Rows, Scan, Scanner, TableName};

use crate::scan::bytes_in_reply;

/// After this many cells of other rows, a new scan is cheaper than reading on.
const MAX_PASSED: u64 = 50_000;
const BYTES_PER_PAYMENT: u64 = 16 << 10;

pub(super) struct Reader<'a> {
    client: &'a Client,
    table: &'a TableName,
    scan: Scan,
    watch: &'a Watch,
    /// It stays within the rows of one region, so that a region with no row of interest is never waited for.
    scanner: Option<(Scanner<'a>, Rows)>,
    next: Option<Cell>,
    unpaid: u64,
}

impl<'a> Reader<'a> {
    pub(super) fn new(client: &'a Client, table: &'a TableName, scan: Scan, watch: &'a Watch) -> Reader<'a> {
        Reader { client, table, scan, watch, scanner: None, next: None, unpaid: 0 }
    }

    pub(super) fn pass_to_row(&mut self, row: &[u8]) -> Result<()> {
        if self.scanner.as_ref().is_none_or(|(_, rows)| !rows.contains(row)) {
            return self.open_at(row);
        }
        let mut passed = 0;
        while self.next.as_ref().is_some_and(|next| *next.row < *row) {
            if passed == MAX_PASSED {
                return self.open_at(row);
            }
            self.advance()?;
            passed += 1;
        }
        Ok(())
    }

    fn open_at(&mut self, row: &[u8]) -> Result<()> {
        let region = self.client.region_at(self.table, row)?;
        let scanner = self.client.scan_region(self.table, &region, Scan { start: row.into(), ..self.scan.clone() });
        self.scanner = Some((scanner, region.rows));
        self.advance()
    }

    pub(super) fn peek(&self) -> Option<&Cell> {
        self.next.as_ref()
    }

    pub(super) fn next_if(&mut self, is_due: impl FnOnce(&Cell) -> bool) -> Result<Option<Cell>> {
        let Some(cell) = self.next.take_if(|next| is_due(next)) else { return Ok(None) };
        self.advance()?;
        Ok(Some(cell))
    }

    fn advance(&mut self) -> Result<()> {
        self.next = self.scanner.as_mut().and_then(|(scanner, _)| scanner.next()).transpose()?;
        self.unpaid += self.next.as_ref().map_or(0, bytes_in_reply);
        if self.unpaid >= BYTES_PER_PAYMENT {
            self.watch.pay(std::mem::take(&mut self.unpaid), || Ok(()))?;
        }
        Ok(())
    }
}
