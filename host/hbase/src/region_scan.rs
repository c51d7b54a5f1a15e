//! One scanner on one region server.

use std::time::Duration;

use crate::client::Backoff;
use crate::connection::{Call, Connection, Reply, Service};
use crate::{Cell, Cells, Client, Error, Region, Scan, proto};

/// Closing is a courtesy, as the server drops the scanner anyway when its lease runs out.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// It retries only what a quota refuses. After an error, drop it and open another.
pub(crate) struct RegionScan<'a> {
    client: &'a Client,
    pub region: Region,
    state: State,
    /// The next batch is asked for at once, so that the server reads it while the caller works on this one.
    ahead: Option<Result<Connection, Error>>,
}

enum State {
    Unopened(proto::Scan),
    /// By `call_seq` the server notices a lost reply, where it would otherwise skip a batch.
    Open {
        id: u64,
        call_seq: u64,
    },
    /// The server has closed the scanner.
    Finished,
}

impl<'a> RegionScan<'a> {
    pub fn new(client: &'a Client, region: Region, scan: proto::Scan) -> RegionScan<'a> {
        RegionScan { client, region, state: State::Unopened(scan), ahead: None }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Finished)
    }

    /// The next cells, which may start and end inside a row. None at all is a heartbeat, not the end.
    pub fn next_batch(&mut self) -> Result<Cells, Error> {
        if self.is_finished() {
            return Ok(Cells::default());
        }
        let mut backoff = Backoff::new(self.client);
        let reply = loop {
            let connection = self.ahead.take().unwrap_or_else(|| self.ask())?;
            match self.receive(connection, self.client.config.call_timeout) {
                // The scanner stays where it is. A new one would never get through a row that is larger than the quota.
                Err(error @ Error::Throttled { .. }) if backoff.wait(&error) => {}
                reply => break reply?,
            }
        };
        if !self.is_finished() {
            self.ahead = Some(self.ask());
        }
        cells_of(reply, self.call())
    }

    fn call(&self) -> Call<'_> {
        self.client.ordinary_call(&self.region.server, Service::Region, "Scan")
    }

    fn ask(&self) -> Result<Connection, Error> {
        let mut request = proto::ScanRequest {
            rows: i32::MAX as u32,
            handles_partials: true,
            handles_heartbeats: true,
            ..Default::default()
        };
        if let State::Unopened(scan) = &self.state {
            request.region = Some(self.region.specifier());
            (request.scan, request.call_seq) = (Some(scan.clone()), Some(0));
        } else if let State::Open { id, call_seq } = self.state {
            (request.scanner_id, request.call_seq) = (Some(id), Some(call_seq));
        }
        self.client.begin(self.call(), &request, &[])
    }

    fn receive(&mut self, connection: Connection, timeout: Duration) -> Result<Reply<proto::ScanResponse>, Error> {
        let call = Call { timeout, ..self.call() };
        let reply: Reply<proto::ScanResponse> = self.client.finish(call, connection)?;
        self.state = match (reply.message.more_results, reply.message.more_results_in_region, &self.state) {
            (Some(false), ..) | (_, Some(false), _) => State::Finished,
            (_, Some(true), &State::Open { id, call_seq }) => State::Open { id, call_seq: call_seq + 1 },
            (_, Some(true), _) => {
                let id = reply.message.scanner_id.ok_or_else(|| call.malformed("it has no scanner"))?;
                State::Open { id, call_seq: 1 }
            }
            (_, None, _) => return Err(call.malformed("it does not say whether the region has more rows")),
        };
        Ok(reply)
    }
}

impl Client {
    /// Up to this many whole rows, from `scan.start` down to `scan.stop`. One call opens, reads and closes the scanner.
    pub(crate) fn read_backwards(&self, region: &Region, scan: &Scan, rows: u32) -> Result<Vec<Cell>, Error> {
        let request = proto::ScanRequest {
            region: Some(region.specifier()),
            scan: Some(proto::Scan { reversed: Some(true), ..scan.to_proto(&scan.start) }),
            rows,
            close: true,
            ..Default::default()
        };
        let call = self.ordinary_call(&region.server, Service::Region, "Scan");
        cells_of(self.send(call, &request)?, call).map(Vec::from_iter)
    }
}

fn cells_of(Reply { message, cell_block }: Reply<proto::ScanResponse>, call: Call) -> Result<Cells, Error> {
    let announced: u64 = message.cells_per_result.iter().copied().map(u64::from).sum();
    Cells::checked(cell_block, announced)
        .filter(|_| message.inline_results.is_empty())
        .ok_or_else(|| call.malformed("its cell block does not hold the cells announced"))
}

impl Drop for RegionScan<'_> {
    fn drop(&mut self) {
        if let Some(Ok(connection)) = self.ahead.take() {
            // A scanner cannot be closed while it reads.
            drop(self.receive(connection, CLOSE_TIMEOUT));
        }
        let State::Open { id, .. } = self.state else { return };
        let request = proto::ScanRequest { scanner_id: Some(id), close: true, ..Default::default() };
        if let Err(error) = self.client.send::<proto::Empty>(Call { timeout: CLOSE_TIMEOUT, ..self.call() }, &request) {
            tracing::debug!(%error, "a scanner is left to expire");
        }
    }
}
