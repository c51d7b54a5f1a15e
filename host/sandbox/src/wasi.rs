//! The part of WASI that ordinary programs need to start and to print, with nothing behind it.
//!
//! The environment is empty, there are no files, the clocks stand still, and random numbers follow from a seed.
//! What is printed goes to the log. Every other import, such as sockets, traps when it is called.

use std::time::Duration;

use chacha20::rand_core::Rng;
use wasmtime::component::{Component, ComponentType, Linker, LinkerInstance, Lower, Resource};
use wasmtime::{Result, StoreContextMut, bail};

use crate::Error;
use crate::guest::Guest;

const MAX_HANDLES: usize = 10_000;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
const MAX_WRITE_BYTES: u64 = 64 << 10;

type Context<'a> = StoreContextMut<'a, Guest>;
/// All resources are of this one type, as they are in imports that trap. None has any state.
type Handle = Resource<()>;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[allow(dead_code, reason = "the type must have every case of WASI's")]
enum StreamError {
    #[component(name = "last-operation-failed")]
    Failed(Handle),
    #[component(name = "closed")]
    Closed,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

/// Defines the interfaces that `component` imports, under whichever 0.2 version it names.
pub(crate) fn link(linker: &mut Linker<Guest>, component: &Component) -> Result<()> {
    for (import, _) in component.component_type().imports(component.engine()) {
        if let Some((interface, _)) = import.strip_prefix("wasi:").and_then(|name| name.split_once("@0.2.")) {
            define(interface, &mut linker.instance(import)?)?;
        }
    }
    Ok(())
}

fn define(interface: &str, instance: &mut LinkerInstance<Guest>) -> Result<()> {
    match interface {
        "cli/environment" => {
            instance.func_wrap("get-environment", |_, ()| Ok((Vec::<(String, String)>::new(),)))?;
            instance.func_wrap("get-arguments", |_, ()| Ok((Vec::<String>::new(),)))?;
            instance.func_wrap("initial-cwd", |_, ()| Ok((None::<String>,)))
        }
        "cli/exit" => instance.func_wrap("exit", |_, _: (Result<(), ()>,)| -> Result<()> { bail!("it called exit") }),
        "cli/stdin" | "cli/stdout" | "cli/stderr" => {
            instance.func_wrap(&interface.replace("cli/", "get-"), |context, ()| new_handle(context))
        }
        "cli/terminal-stdin" | "cli/terminal-stdout" | "cli/terminal-stderr" => {
            instance.func_wrap(&interface.replace("cli/", "get-"), |_, ()| Ok((None::<Handle>,)))
        }
        "filesystem/preopens" => instance.func_wrap("get-directories", |_, ()| Ok((Vec::<(Handle, String)>::new(),))),
        "clocks/wall-clock" => {
            instance.func_wrap("now", |context: Context, ()| {
                let now = Duration::from_millis(context.data().now_ms as u64);
                Ok((Datetime { seconds: now.as_secs(), nanoseconds: now.subsec_nanos() },))
            })?;
            instance.func_wrap("resolution", |_, ()| Ok((Datetime { seconds: 0, nanoseconds: 1 },)))
        }
        "clocks/monotonic-clock" => {
            instance.func_wrap("now", |_, ()| Ok((0_u64,)))?;
            instance.func_wrap("resolution", |_, ()| Ok((1_u64,)))?;
            ["subscribe-instant", "subscribe-duration"]
                .iter()
                .try_for_each(|name| instance.func_wrap(name, |context, _: (u64,)| new_handle(context)))
        }
        "random/random" => define_random("random", instance),
        "random/insecure" => define_random("insecure-random", instance),
        "random/insecure-seed" => instance.func_wrap("insecure-seed", |_, ()| Ok(((0_u64, 0_u64),))),
        "io/poll" => {
            define_resource("pollable", instance)?;
            instance.func_wrap("[method]pollable.ready", |_, _: (Handle,)| Ok((true,)))?;
            instance.func_wrap("[method]pollable.block", |_, _: (Handle,)| Ok(()))?;
            instance.func_wrap("poll", |_, (all,): (Vec<Handle>,)| Ok(((0..all.len() as u32).collect::<Vec<_>>(),)))
        }
        "io/streams" => define_streams(instance),
        _ => Ok(()),
    }
}

fn define_streams(instance: &mut LinkerInstance<Guest>) -> Result<()> {
    for stream in ["input-stream", "output-stream"] {
        define_resource(stream, instance)?;
        instance.func_wrap(&format!("[method]{stream}.subscribe"), |context, _: (Handle,)| new_handle(context))?;
    }
    for read in ["read", "blocking-read"] {
        instance.func_wrap(&format!("[method]input-stream.{read}"), |_, _: (Handle, u64)| {
            Ok((Err::<Vec<u8>, _>(StreamError::Closed),))
        })?;
    }
    for write in ["write", "blocking-write-and-flush"] {
        instance.func_wrap(
            &format!("[method]output-stream.{write}"),
            |mut context: Context, (_, bytes): (Handle, Vec<u8>)| {
                context.data_mut().print(&bytes).map(|()| (Ok::<_, StreamError>(()),))
            },
        )?;
    }
    for flush in ["flush", "blocking-flush"] {
        instance
            .func_wrap(&format!("[method]output-stream.{flush}"), |_, _: (Handle,)| Ok((Ok::<_, StreamError>(()),)))?;
    }
    instance
        .func_wrap("[method]output-stream.check-write", |_, _: (Handle,)| Ok((Ok::<_, StreamError>(MAX_WRITE_BYTES),)))
}

fn define_resource(name: &str, instance: &mut LinkerInstance<Guest>) -> Result<()> {
    instance.resource(name, wasmtime::component::ResourceType::host::<()>(), |mut context: Context, _| {
        context.data_mut().handles = context.data().handles.saturating_sub(1);
        Ok(())
    })
}

fn new_handle(mut context: Context) -> Result<(Handle,)> {
    let guest = context.data_mut();
    guest.handles += 1;
    if guest.handles > MAX_HANDLES {
        Err(Error::Failed(format!("it holds more than {MAX_HANDLES} streams")).into())
    } else {
        Ok((Handle::new_own(0),))
    }
}

fn define_random(name: &str, instance: &mut LinkerInstance<Guest>) -> Result<()> {
    instance.func_wrap(&format!("get-{name}-u64"), |mut context: Context, ()| {
        Ok((context.data_mut().random.next_u64(),))
    })?;
    instance.func_wrap(&format!("get-{name}-bytes"), |mut context: Context, (len,): (u64,)| {
        if len > MAX_RANDOM_BYTES {
            bail!("it asked for {len} random bytes at once");
        }
        let mut bytes = vec![0; len as usize];
        context.data_mut().random.fill_bytes(&mut bytes);
        Ok((bytes,))
    })
}
