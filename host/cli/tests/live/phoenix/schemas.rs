//! Random tables, and records for them that lean to the edges of each type.

use crate::dice::Dice;

const SCALARS: [&str; 28] = [
    "VARCHAR",
    "VARCHAR(8)",
    "CHAR(5)",
    "VARBINARY",
    "BINARY(3)",
    "BOOLEAN",
    "TINYINT",
    "SMALLINT",
    "INTEGER",
    "BIGINT",
    "UNSIGNED_TINYINT",
    "UNSIGNED_SMALLINT",
    "UNSIGNED_INT",
    "UNSIGNED_LONG",
    "FLOAT",
    "DOUBLE",
    "UNSIGNED_FLOAT",
    "UNSIGNED_DOUBLE",
    "DECIMAL",
    "DECIMAL(10,2)",
    "DECIMAL(38,10)",
    "DECIMAL(5)",
    "DATE",
    "TIME",
    "TIMESTAMP",
    "UNSIGNED_DATE",
    "UNSIGNED_TIME",
    "UNSIGNED_TIMESTAMP",
];

const SINGLE_CELL: &str = "IMMUTABLE_STORAGE_SCHEME=SINGLE_CELL_ARRAY_WITH_OFFSETS";

#[derive(Clone, Default)]
pub struct Column {
    pub name: String,
    pub scalar: &'static str,
    pub is_array: bool,
    family: &'static str,
    is_in_key: bool,
    is_required: bool,
    default: Option<&'static str>,
    is_row_timestamp: bool,
    /// With a default, a column keeps its fixed width in an index's key, and a NULL would damage that.
    is_never_null: bool,
    /// The records have no field for it.
    pub is_left_out: bool,
}

pub struct Schema {
    pub columns: Vec<Column>,
    /// They create the table `{}`, and then its indexes.
    pub statements: Vec<String>,
    /// The columns of each index. They are named `{}_0` and so on.
    pub indexes: Vec<String>,
    pub has_row_timestamp: bool,
}

impl Column {
    fn has_varying_width(&self) -> bool {
        self.is_array || self.scalar.starts_with("VAR") || self.scalar.starts_with("DECIMAL")
    }

    /// A separator cannot end it.
    fn must_be_last(&self) -> bool {
        self.is_array || self.scalar == "VARBINARY"
    }

    fn definition(&self) -> String {
        let Column { family, name, scalar, .. } = self;
        let array = if self.is_array { " ARRAY" } else { "" };
        let required = if self.is_required { " NOT NULL" } else { "" };
        let default = self.default.map(|value| format!(" DEFAULT {value}")).unwrap_or_default();
        format!("{family}{name} {scalar}{array}{required}{default}")
    }
}

impl Schema {
    /// The seed itself picks the storage, so that a few seeds in a row have every kind.
    pub fn new(seed: u64, dice: &mut Dice) -> Schema {
        let mut columns = key_columns(dice);
        let has_row_timestamp = seed % 5 == 4;
        if has_row_timestamp {
            let (scalar, name) = (dice.pick(&["BIGINT", "DATE", "TIMESTAMP"]), "AT".into());
            columns.insert(
                0,
                Column {
                    name,
                    scalar,
                    is_in_key: true,
                    is_required: true,
                    is_row_timestamp: true,
                    ..Column::default()
                },
            );
        }
        let families: &[_] = dice.pick(&[&[""][..], &["", "B."], &["B.", "A.", "C."]]);
        for number in 0..SCALARS.len() + 8 {
            let is_array = number >= SCALARS.len();
            let scalar = SCALARS.get(number).copied().unwrap_or_else(|| item_type(dice));
            let default = default_for(scalar).filter(|_| !is_array && dice.below(4) == 0);
            let (name, family, is_left_out) = (format!("C{number}"), dice.pick(families), dice.below(8) == 0);
            columns.push(Column { name, scalar, is_array, family, default, is_left_out, ..Column::default() });
        }

        let encoded = format!("COLUMN_ENCODED_BYTES={}", 1 + dice.below(4));
        let mut options = vec![match seed % 4 {
            0 => encoded,
            1 => "COLUMN_ENCODED_BYTES=0".into(),
            2 => format!("IMMUTABLE_ROWS=true, {SINGLE_CELL}, {encoded}"),
            _ => format!(
                "IMMUTABLE_ROWS=true, IMMUTABLE_STORAGE_SCHEME=ONE_CELL_PER_COLUMN, COLUMN_ENCODED_BYTES={}",
                dice.below(3)
            ),
        }];
        for option in ["SALT_BUCKETS=3", "STORE_NULLS=true", "DEFAULT_COLUMN_FAMILY='D'", "COMPRESSION='GZ'"] {
            options.extend((dice.below(3) == 0).then(|| option.into()));
        }
        let part = |column: &Column| match column.is_row_timestamp {
            true => format!("{} ROW_TIMESTAMP", column.name),
            // A query shows every descending boolean as false.
            false if column.scalar == "BOOLEAN" => column.name.clone(),
            false => format!("{}{}", column.name, dice.pick(&["", " DESC"])),
        };
        let key = list(columns.iter().filter(|column| column.is_in_key).map(part));
        let definitions = list(columns.iter().map(Column::definition));
        let table = format!("CREATE TABLE {{}} ({definitions} CONSTRAINT PK PRIMARY KEY ({key})) {}", list(options));
        let mut schema = Schema { columns, statements: vec![table], indexes: Vec::new(), has_row_timestamp };
        // Phoenix has no index on a mutable table with ROW_TIMESTAMP.
        if !has_row_timestamp || seed % 4 >= 2 {
            (0..2).for_each(|_| schema.add_index(dice));
        }
        schema
    }

    fn add_index(&mut self, dice: &mut Dice) {
        let (mut key, mut included) = (Vec::new(), Vec::new());
        let is_packed = self.statements[0].contains(SINGLE_CELL);
        for column in &mut self.columns {
            let loses_its_default = is_packed && column.is_left_out && column.default.is_some();
            let fits_key = !column.must_be_last() && (column.is_in_key || column.scalar != "BINARY(3)");
            match dice.below(5) {
                0 if fits_key => {
                    column.is_never_null = column.default.is_some() && !column.has_varying_width();
                    key.insert(dice.below(key.len() as u64 + 1) as usize, &column.name);
                }
                1 | 2 if !column.is_in_key && !loses_its_default => included.push(&column.name),
                _ => {}
            }
        }
        let ordered = list(key.iter().map(|name| format!("{name}{}", dice.pick(&["", " DESC"]))));
        let packed = format!(" {SINGLE_CELL}, COLUMN_ENCODED_BYTES=2");
        let options = dice.pick(&["", " SALT_BUCKETS=2", if is_packed { "" } else { &packed }]);
        let number = self.indexes.len();
        self.statements.push(format!(
            "CREATE INDEX {{index}}_{number} ON {{}} ({ordered}) INCLUDE ({}){options}",
            list(&included)
        ));
        self.indexes.push(list(key.into_iter().chain(included)));
    }

    pub fn given(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.is_left_out)
    }

    pub fn record(&self, number: u64, dice: &mut Dice) -> String {
        let field = |column: &Column| match column {
            _ if column.name == "N" => number.to_string(),
            Column { is_row_timestamp: true, scalar: "DATE" | "TIMESTAMP", .. } => time(1970, dice),
            Column { is_row_timestamp: true, .. } => dice.below(1 << 40).to_string(),
            _ if !column.is_required && !column.is_never_null && dice.below(5) == 0 => String::new(),
            Column { is_in_key: true, scalar: "VARBINARY", .. } => dice.pick(&["AAE=", "/wE=", "aGVsbG8="]).into(),
            Column { is_array: true, .. } => array(column.scalar, dice),
            _ => value(column.scalar, dice),
        };
        self.given().map(field).map(|text| format!("\"{}\"", text.replace('"', "\"\""))).collect::<Vec<_>>().join(",")
            + "\n"
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `N` tells the records apart.
fn key_columns(dice: &mut Dice) -> Vec<Column> {
    let own = |name: String, scalar| Column { name, scalar, is_in_key: true, is_required: true, ..Column::default() };
    let mut columns = vec![own("N".into(), "INTEGER")];
    for number in 0..dice.below(5) {
        let mut column =
            own(format!("K{number}"), dice.pick(&[SCALARS.as_slice(), &["VARCHAR", "DECIMAL", "VARBINARY"]].concat()));
        column.is_array = dice.below(8) == 0;
        // Phoenix drops a last byte of FF when it reads a key, so there are no arrays of numbers here, and no such bytes.
        column.scalar = if column.is_array { dice.pick(&["VARCHAR", "DECIMAL", "CHAR(5)"]) } else { column.scalar };
        column.is_required = !column.has_varying_width() || dice.below(2) == 0;
        // Phoenix fails on a time as the default of a key.
        let takes_a_default = !column.is_array && !matches!(column.scalar, "DATE" | "TIMESTAMP");
        column.default = default_for(column.scalar).filter(|_| takes_a_default && dice.below(6) == 0);
        column.is_left_out = column.default.is_some() && dice.below(2) == 0;
        if column.must_be_last() {
            columns.push(column);
            break;
        }
        columns.insert(dice.below(columns.len() as u64 + 1) as usize, column);
    }
    columns
}

/// psql.py reads no arrays of bytes, and cuts the items of others at colons.
fn item_type(dice: &mut Dice) -> &'static str {
    let fit = SCALARS.into_iter().filter(|scalar| !scalar.contains("BINARY"));
    dice.pick(&fit.chain(["VARCHAR"; 6]).collect::<Vec<_>>())
}

fn default_for(scalar: &str) -> Option<&'static str> {
    Some(match scalar {
        "VARCHAR" | "VARCHAR(8)" | "CHAR(5)" => "'it''s'",
        "BOOLEAN" => "true",
        "TINYINT" | "SMALLINT" | "INTEGER" | "BIGINT" => "-7",
        "UNSIGNED_INT" | "UNSIGNED_LONG" | "DECIMAL(5)" => "12",
        "DOUBLE" | "FLOAT" | "DECIMAL" | "DECIMAL(10,2)" => "-2.5",
        "DATE" | "TIMESTAMP" => "'2020-02-29 01:02:03.004'",
        _ => return None,
    })
}

fn array(scalar: &str, dice: &mut Dice) -> String {
    let count = 1 + dice.below(5);
    let item = |index| match scalar {
        "VARCHAR" if index > 0 && dice.below(3) == 0 => String::new(),
        _ if scalar.contains("DATE") || scalar.contains("TIME") => value(scalar, dice)[..10].into(),
        _ => value(scalar, dice),
    };

    (0..count).map(item).collect::<Vec<_>>().join(":")
}

fn value(scalar: &str, dice: &mut Dice) -> String {
    let is_signed = !scalar.starts_with("UNSIGNED_");
    let sign = if is_signed { dice.pick(&["", "-"]) } else { "" };
    let mut whole = |bits: u32| {
        let max = (1_i128 << bits) - 1;
        let any = i128::from(dice.below(1 << 63) >> (63 - bits) >> dice.below(bits.into()));
        let size = dice.pick(&[0, 1, 100, max, any, any, any]);
        if sign.is_empty() { size } else { -size - i128::from(size == max) }.to_string()
    };
    match scalar.trim_start_matches("UNSIGNED_") {
        "VARCHAR" => (0..=dice.below(3))
            .map(|_| dice.pick(&["a", "Zz", " ", "é", "中文", "😀", ",", "\"", "'", "~\u{1}"]))
            .collect(),
        "VARCHAR(8)" => dice.pick(&["x", "12345678", "éééé", "a b "]).into(),
        "CHAR(5)" => dice.pick(&["x", "abcde", " a", "a b"]).into(),
        "VARBINARY" => dice.pick(&["AAE=", "/w==", "AP8A/w==", "aGVsbG8=", "gA=="]).into(),
        "BINARY(3)" => dice.pick(&["AAAB", "/w==", "////", "YWI="]).into(),
        "BOOLEAN" => dice.pick(&["true", "false", "TRUE"]).into(),
        "TINYINT" => whole(7),
        "SMALLINT" => whole(15),
        "INTEGER" | "INT" => whole(31),
        "BIGINT" | "LONG" => whole(63),
        "FLOAT" | "DOUBLE" => {
            let range = if scalar.ends_with("FLOAT") { 30 } else { 100 };
            let any = format!("0.{}e{}", digits(1 + dice.below(17), dice), dice.below(2 * range) as i64 - range as i64);
            let usual = format!("{}.{}", dice.below(100_000), digits(2, dice));
            format!(
                "{sign}{}",
                dice.pick(&["0", "1", "0.1", "1e23", "2e23", "9007199254740993", "3.4e38", &any, &any, &usual])
            )
        }
        "DECIMAL" => format!("{sign}{}.{}", digits(1 + dice.below(25), dice), digits(1 + dice.below(20), dice)),
        "DECIMAL(10,2)" => format!("{sign}{}.{}", digits(1 + dice.below(8), dice), digits(1 + dice.below(3), dice)),
        "DECIMAL(38,10)" => format!("{sign}{}.{}", digits(1 + dice.below(28), dice), digits(10, dice)),
        "DECIMAL(5)" => format!("{sign}{}", digits(1 + dice.below(5), dice)),
        _ => {
            let text = time(if is_signed { 1600 } else { 1970 }, dice);
            if scalar == "TIMESTAMP" { text + dice.pick(&["", "001", "999999", "000001"]) } else { text }
        }
    }
}

fn digits(count: u64, dice: &mut Dice) -> String {
    let same = dice.pick(&[Some(0), Some(9), None, None, None, None]);
    (0..count).map(|_| same.unwrap_or_else(|| dice.below(10)).to_string()).collect()
}

fn time(first_year: u64, dice: &mut Dice) -> String {
    let year = first_year + dice.below(2025 - first_year);
    let [month, day, hour, minute, second, milli] = [12, 28, 24, 60, 60, 1000].map(|limit| dice.below(limit));
    format!("{year}-{:02}-{:02} {hour:02}:{minute:02}:{second:02}.{milli:03}", month + 1, day + 1)
}
