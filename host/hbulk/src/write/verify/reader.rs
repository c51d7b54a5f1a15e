//! Reads forward through one range of a table, and skips long stretches that are of no interest.

use hbulk_base::{Result, Watch};
use hbulk_hbase::{Cell, Client, Rows, Scan, Scanner, TableName};

/// After this many cells of other rows, a new scan is cheaper than reading on.
const MAX_PASSED: u64 = 50_000;
const BYTES_PER_PAYMENT: u64 = 16 << 10;

pub(crate) struct Reader<'a> {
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
    pub(crate) fn new(client: &'a Client, table: &'a TableName, scan: Scan, watch: &'a Watch) -> Reader<'a> {
        Reader { client, table, scan, watch, scanner: None, next: None, unpaid: 0 }
    }

    pub(crate) fn pass_to_row(&mut self, row: &[u8]) -> Result<()> {
        if self.scanner.as_ref().is_none_or(|(_, rows)| !rows.contains(row)) {
            return self.open_at(row);
        }
        let mut passed = 0;
        while self.peek().is_some_and(|next| next.row() < row) {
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

    #[inline(always)]
    pub(crate) fn peek(&self) -> Option<&Cell> {
        self.next.as_ref()
    }

    pub(crate) fn next_if(&mut self, is_due: impl FnOnce(&Cell) -> bool) -> Result<Option<Cell>> {
        let due = self.peek().filter(|next| is_due(next)).cloned();
        if due.is_some() {
            self.advance()?;
        }
        Ok(due)
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Result<()> {
        let Some((scanner, _)) = &mut self.scanner else { return Ok(()) };
        scanner.next_into(&mut self.next)?;
        self.unpaid += self.next.as_ref().map_or(0, Cell::size) as u64;
        if self.unpaid >= BYTES_PER_PAYMENT {
            self.watch.pay(std::mem::take(&mut self.unpaid), || Ok(()))?;
        }
        Ok(())
    }
}
