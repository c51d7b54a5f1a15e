//! What a user does, and what goes wrong.

#[derive(Clone, Debug)]
pub struct History {
    pub seed: u64,
    pub command: Command,
    pub table: Table,
    pub servers: Habits,
    /// Each with the step before which it strikes, counted over all runs.
    pub faults: Vec<(u64, Fault)>,
    /// For the first calls that hand files to a region.
    pub calls: Vec<CallFault>,
    /// After the command has succeeded, this happens and the user runs it once more.
    pub encore: Option<Fault>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    /// They leave the files that they load.
    pub copy: bool,
    /// They refuse other calls without a reason, and nothing tells the loader so.
    pub demand_a_token: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// With the time of its own start as its timestamp.
    Import,
    ImportWithTimestamp,
    /// Of a build, which leaves a receipt.
    Load,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Missing,
    Plain,
    /// A server that dies can lose a file that it has moved and not yet listed.
    ListsItsFiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Crash,
    /// For longer than a lease lasts. Meanwhile the user starts the command again.
    Freeze,
    /// The user starts the command again, beside the running one.
    Rival,
    FailCall,
    /// The call takes effect, and its caller gets an error.
    LoseReply,
    Split,
    Merge,
    Move,
    /// A region is on no server for a while, at times for longer than a load waits.
    Close,
    /// An application then writes a cell of its own among the rows.
    Truncate,
    Drop,
    /// Of a snapshot from some earlier moment.
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFault {
    None,
    /// The server answers no more than "not loaded".
    Refuse,
    /// The caller times out after this many files, and the server goes on some steps later.
    Stall {
        after: u64,
        steps: u64,
    },
    /// It has just moved the next file.
    ServerDies {
        after: u64,
    },
}

impl Fault {
    pub const ALL: [Fault; 12] = [
        Fault::Crash,
        Fault::Freeze,
        Fault::Rival,
        Fault::FailCall,
        Fault::LoseReply,
        Fault::Split,
        Fault::Merge,
        Fault::Move,
        Fault::Close,
        Fault::Truncate,
        Fault::Drop,
        Fault::Restore,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Fault::Crash => "crash",
            Fault::Freeze => "freeze",
            Fault::Rival => "rival",
            Fault::FailCall => "failed call",
            Fault::LoseReply => "lost reply",
            Fault::Split => "split",
            Fault::Merge => "merge",
            Fault::Move => "move",
            Fault::Close => "closed region",
            Fault::Truncate => "truncate",
            Fault::Drop => "drop",
            Fault::Restore => "restore",
        }
    }
}

impl History {
    pub fn without_faults() -> Vec<History> {
        let pairs = [
            (Command::Import, Table::Missing),
            (Command::ImportWithTimestamp, Table::ListsItsFiles),
            (Command::Load, Table::Plain),
        ];
        let clean = |(command, table)| History {
            seed: 0,
            command,
            table,
            servers: Habits::default(),
            faults: Vec::new(),
            calls: Vec::new(),
            encore: None,
        };
        pairs.map(clean).into()
    }

    pub fn with_many_restores(seed: u64) -> History {
        let kinds = [Fault::Crash, Fault::Truncate, Fault::Restore, Fault::Merge, Fault::Split];
        let mut random = Random(seed);
        let faults = (0..8).map(|number| (40 + number * 25 + random.below(25), random.pick(&kinds))).collect();
        History { command: Command::Import, faults, ..History::of_seed(seed) }
    }

    pub fn of_seed(seed: u64) -> History {
        // A clean run has about a hundred steps, so later faults strike the runs that go on after it.
        const STEPS_PER_FAULT: u64 = 70;
        let mut random = Random(seed);
        let mut faults = Vec::new();
        let mut step = random.below(STEPS_PER_FAULT);
        for _ in 0..1 + random.below(6) {
            step += random.below(STEPS_PER_FAULT);
            faults.push((step, random.pick(&Fault::ALL)));
        }
        let call = |random: &mut Random| match random.below(8) {
            0 => CallFault::Refuse,
            1 => CallFault::Stall { after: random.below(2), steps: random.below(6).pow(3) },
            2 => CallFault::ServerDies { after: random.below(2) },
            _ => CallFault::None,
        };
        History {
            seed,
            servers: Habits::default(),
            command: random.pick(&[Command::Import, Command::ImportWithTimestamp, Command::Load]),
            table: random.pick(&[Table::Missing, Table::Plain, Table::Plain, Table::ListsItsFiles]),
            faults,
            calls: (0..4).map(|_| call(&mut random)).collect(),
            encore: random.pick(&[
                None,
                None,
                Some(Fault::Move),
                Some(Fault::Truncate),
                Some(Fault::Drop),
                Some(Fault::Restore),
            ]),
        }
    }
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mut mixed = self.0;
        mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ (mixed >> 31)) % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}
