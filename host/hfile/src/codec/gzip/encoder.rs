//! Compresses each data block in the fastest way that stays close to the size of HBase's own output.
//!
//! The yardstick is libdeflate's level 6, which is within a few percent of zlib's level 6 that HBase uses. A trial
//! compresses a window of blocks with it and with one faster method, and the first method that comes close enough
//! takes over. Trials recur, and come early when the data changes. Nothing depends on time, so equal input gives equal
//! output.

use std::ops::RangeInclusive;

use libdeflater::{CompressionLvl, Compressor};

use super::cells::CellEncoder;
use super::grow;
use crate::cell_format::CellFormat;
use crate::codec::Content;
use crate::error::{Error, ErrorKind, Result};

/// Sizes are judged over at least this much input, as small blocks vary.
const WINDOW: usize = 60 << 10;
/// libdeflate's levels stay close to each other on any data, so they are watched less closely.
const LEVEL_WINDOW: usize = 8 * WINDOW;
/// A method wins a trial with a size of at most this many times the yardstick's.
const TRIAL_ALLOWANCE: f64 = 1.13;
/// A new trial is due when the output passes this many times what the yardstick would give at its last ratio,
const DRIFT_ALLOWANCE: f64 = 1.17;
/// or falls below this share of the winner's: the data has changed, and the yardstick may have gained more.
const DRIFT_FLOOR: f64 = 0.9;
/// Without drift, the input between trials doubles from the first of these to the second.
const TRIAL_GAPS: (usize, usize) = (2 << 20, 32 << 20);
/// Above this ratio the cell method's output is mostly values, and repeats inside them would not show as drift.
const PROBE_RATIO: f64 = 0.3;
const PROBE_LEN: usize = 4 << 10;
/// The cell method reserves twice its input, so it leaves larger blocks to the yardstick.
const MAX_CELLS_LEN: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Cells,
    /// A level of libdeflate.
    Level(u8),
}

const YARDSTICK: Method = Method::Level(6);
/// Fastest first.
const CANDIDATES: [Method; 3] = [Method::Cells, Method::Level(1), Method::Level(3)];

enum Phase {
    /// The yardstick's output is used meanwhile.
    Trial { candidate: usize, yardstick_output: usize },
    /// A ratio outside the range is drift.
    Chosen { method: Method, expected_ratio: RangeInclusive<f64>, input_left: usize },
}

const FIRST_TRIAL: Phase = Phase::Trial { candidate: 0, yardstick_output: 0 };

/// What the method on trial, or the chosen one, has done since it was last judged.
#[derive(Default)]
struct Window {
    input: usize,
    output: usize,
}

impl Window {
    /// Once it holds `full` bytes of input, gives itself and starts anew.
    fn add(&mut self, input: usize, output: usize, full: usize) -> Option<Self> {
        self.input += input;
        self.output += output;
        (self.input >= full).then(|| std::mem::take(self))
    }

    fn ratio(&self) -> f64 {
        self.output as f64 / self.input as f64
    }
}

pub(crate) struct Encoder {
    phase: Phase,
    window: Window,
    trial_gap: usize,
    methods: Methods,
    /// These only grow. The second takes output that is only measured.
    out: Vec<u8>,
    scratch: Vec<u8>,
}

impl Encoder {
    pub fn new() -> Self {
        Self {
            phase: FIRST_TRIAL,
            window: Window::default(),
            trial_gap: TRIAL_GAPS.0,
            methods: Methods { cells: CellEncoder::new(), levels: Default::default() },
            out: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub fn compress(&mut self, payload: &[u8], content: Content) -> Result<&[u8]> {
        let len = match content {
            Content::Cells(format) if payload.len() <= MAX_CELLS_LEN => self.compress_cells(payload, format)?,
            Content::Noise => self.methods.run(Method::Level(1), payload, CellFormat::default(), &mut self.out)?,
            _ => self.methods.run(YARDSTICK, payload, CellFormat::default(), &mut self.out)?,
        };
        Ok(&self.out[..len])
    }

    fn compress_cells(&mut self, payload: &[u8], format: CellFormat) -> Result<usize> {
        let (method, expected_ratio, input_left) = match &mut self.phase {
            &mut Phase::Trial { candidate, yardstick_output } => {
                return self.trial(candidate, yardstick_output, payload, format);
            }
            Phase::Chosen { method, expected_ratio, input_left } => (*method, expected_ratio, input_left),
        };
        let len = self.methods.run(method, payload, format, &mut self.out)?;
        let full = if method == Method::Cells { WINDOW } else { LEVEL_WINDOW };
        let Some(window) = self.window.add(payload.len(), len, full) else { return Ok(len) };

        *input_left = input_left.saturating_sub(window.input);
        let mut trial_is_due = *input_left == 0 || !expected_ratio.contains(&window.ratio());
        if method == Method::Cells && window.ratio() > PROBE_RATIO {
            let probe = &payload[..payload.len().min(PROBE_LEN)];
            let probe_len = self.methods.run(Method::Level(1), probe, format, &mut self.scratch)?;
            trial_is_due |= window.ratio() > DRIFT_ALLOWANCE * probe_len as f64 / probe.len() as f64;
        }
        // The block that showed the change is done again.
        if trial_is_due { self.trial(0, 0, payload, format) } else { Ok(len) }
    }

    fn trial(&mut self, candidate: usize, earlier_output: usize, payload: &[u8], format: CellFormat) -> Result<usize> {
        // The cell method finds its way only in plain cells.
        let candidate = candidate.max(format.is_delta().into());
        let len = self.methods.run(YARDSTICK, payload, format, &mut self.out)?;
        let yardstick_output = earlier_output + len;
        if self.window.input == 0 {
            // Counts from data of another kind would spoil its codes.
            self.methods.cells = CellEncoder::new();
        }
        self.methods.cells.retrain();
        let candidate_len = self.methods.run(CANDIDATES[candidate], payload, format, &mut self.scratch)?;
        let Some(window) = self.window.add(payload.len(), candidate_len, WINDOW) else {
            self.phase = Phase::Trial { candidate, yardstick_output };
            return Ok(len);
        };
        let yardstick_ratio = yardstick_output as f64 / window.input as f64;
        self.phase = if window.ratio() <= TRIAL_ALLOWANCE * yardstick_ratio {
            self.choose(CANDIDATES[candidate], window.ratio(), yardstick_ratio)
        } else if candidate + 1 < CANDIDATES.len() {
            Phase::Trial { candidate: candidate + 1, yardstick_output: 0 }
        } else {
            self.choose(YARDSTICK, yardstick_ratio, yardstick_ratio)
        };
        Ok(len)
    }

    fn choose(&mut self, method: Method, ratio: f64, yardstick_ratio: f64) -> Phase {
        let input_left = self.trial_gap;
        self.trial_gap = TRIAL_GAPS.1.min(2 * self.trial_gap);
        Phase::Chosen { method, expected_ratio: DRIFT_FLOOR * ratio..=DRIFT_ALLOWANCE * yardstick_ratio, input_left }
    }
}

struct Methods {
    cells: CellEncoder,
    /// By level, made when first used.
    levels: [Option<Compressor>; 7],
}

impl Methods {
    /// Leaves a gzip stream at the start of `out`, and gives its length.
    fn run(&mut self, method: Method, payload: &[u8], format: CellFormat, out: &mut Vec<u8>) -> Result<usize> {
        let Method::Level(level) = method else { return Ok(self.cells.compress(payload, format, out)) };
        let compressor = self.levels[usize::from(level)]
            .get_or_insert_with(|| Compressor::new(CompressionLvl::new(level.into()).unwrap_or_default()));
        let room = grow(out, compressor.gzip_compress_bound(payload.len()));
        compressor.gzip_compress(payload, room).map_err(|error| Error::new(ErrorKind::Io, error))
    }
}
