//! What `import` and `load` ask of a loader.

use std::sync::{Arc, LazyLock};

use hbulk_base::{Board, ErrorKind, Result, Watch, caught};
use hbulk_fs::memory::Memory;
use hbulk_fs::{Access, Location};
use hbulk_hbase::TableName;
use hbulk_load::{Host, LoadOptions, Loader, Originals, Prebuilt, Staged, StagingPlace, Supply, unfinished_in};
use hbulk_table::{Guards, Layout, Manifest, Way, enabled_table, layout_of};

use crate::data::{FIXED_TIMESTAMP, ROWS, TABLE, cell, first_splits, layout, write_files};
use crate::history::Command;
use crate::process::{STAGING, View};
use crate::world::{Exit, World};

/// It is only read, so all histories share it.
static BUILD: LazyLock<Vec<Prebuilt>> = LazyLock::new(|| {
    let dir = Memory::default().at("/build");
    dir.create_dir(Access::Usual).unwrap();
    let mut manifest = write_files(&dir, layout(first_splits()), FIXED_TIMESTAMP).unwrap();
    manifest.id = "build".into();
    manifest.write(&dir, Access::Usual).unwrap();
    Prebuilt::check(&dir, None, 1, &Watch::default()).unwrap()
});

pub fn run_command(world: &Arc<World>, run: usize) -> Exit {
    let board = Board::default();
    let outcome = caught(|| run_to_its_end(&View { world: world.clone(), run }, &board.watch(None)));
    let mut state = world.state();
    for note in board.log().notes.all() {
        let known = [("started over", "started over"), ("again, to fit", "cut again"), ("went on with", "taken over")];
        state.events.extend(known.iter().filter(|(words, _)| note.contains(words)).map(|(_, event)| event));
    }
    if outcome.as_ref().is_err_and(|error| error.message().contains("is on no server")) {
        state.events.insert("gave up on a closed region");
    }
    match outcome {
        Ok(timestamp) => Exit::Done(timestamp),
        Err(error) if error.kind() == ErrorKind::PartlyLoaded => Exit::PartlyLoaded(error.message().into()),
        Err(error) => {
            state.events.extend((error.kind() == ErrorKind::Busy).then_some("busy"));
            Exit::Failed(error.message().into())
        }
    }
}

/// Gives the timestamp of the cells.
fn run_to_its_end(view: &View, watch: &Watch) -> Result<i64> {
    let files = view.files();
    let place = StagingPlace {
        hbase_root: Some(files.at("/hbase")),
        server_dirs: None,
        dir: files.at(STAGING),
        is_chosen: true,
        is_copied: view.world.history.servers.copy,
        user: "etl".into(),
        has_permissions: false,
        is_secured: false,
        data_umask: 0,
    };
    let guards = Guards { way: Way::Files { are_replicated: false }, allowed: Vec::new() };
    // One call at a time, so that the world decides the order of all.
    let options = LoadOptions { guards, snapshot: false, workers: 1, calls: 1 };
    let loader = Loader { servers: view, host: view, staging: place.open(false)?, options, watch };

    let staged = match (load_to_name(view)?, view.world.history.command) {
        (Some(load), _) => loader.resume_at(&files.at(&load), None)?,
        (None, Command::Load) => match loader.begin_copy(&BUILD)? {
            Some(begun) => loader.stage_copy(begun, &BUILD)?,
            None => {
                view.world.state().events.insert("already loaded");
                return Ok(FIXED_TIMESTAMP);
            }
        },
        (None, command) => stage_import(view, &loader, command)?,
    };
    let timestamp = staged.manifests().0[0].timestamp.unwrap();
    let (_, loaded) = loader.finish(staged);
    loaded?.close(Ok(()))?;
    Ok(timestamp)
}

/// Now and then the user takes the other advice, and names the unfinished load's directory.
fn load_to_name(view: &View) -> Result<Option<String>> {
    if view.run == 0 || view.world.state().random.below(4) > 0 {
        return Ok(None);
    }
    let loads = unfinished_in(&view.world.files.at(STAGING), view)?;
    Ok(loads.into_iter().find(|load| load.finish.is_some()).map(|load| load.dir.trim_start_matches("file://").into()))
}

fn stage_import(view: &View, loader: &Loader, command: Command) -> Result<Staged> {
    let own_timestamp = command == Command::Import;
    let timestamp = if own_timestamp { view.now_ms() + view.run as i64 } else { FIXED_TIMESTAMP };
    let table = TABLE.parse()?;
    let layout = match enabled_table(view, &table)? {
        Some(existing) => layout_of(view, &existing)?,
        None => layout(first_splits()),
    };
    let begun = loader.begin(&[table], "import")?;
    let timestamp = begun.unfinished().and_then(|manifests| manifests.0[0].timestamp).unwrap_or(timestamp);
    loader.stage(begun, &mut Input { layout, timestamp, own_timestamp })
}

struct Input {
    layout: Layout,
    timestamp: i64,
    own_timestamp: bool,
}

impl Supply for Input {
    fn write(&mut self, _: &TableName, dir: &Location) -> Result<Manifest> {
        let mut manifest = write_files(dir, self.layout.clone(), self.timestamp)?;
        manifest.own_timestamp = self.own_timestamp;
        Ok(manifest)
    }

    fn originals(&mut self, _: &TableName) -> Result<Originals<'_>> {
        Ok(Box::new(|file, take| {
            let mut rows = ROWS.chunks(1).filter(|row| *file.first_cell.row <= **row && **row <= *file.last_row);
            rows.try_for_each(|row| take(&cell(row, &file.family, self.timestamp)))
        }))
    }
}
