//! The `sluicegate` command. `docs/reference/cli.md` is its manual.

mod clear;
mod decide;
mod doctor;
mod entry;
mod explain;
mod failure;
mod inspect;
mod listing;
mod metrics;
mod os;
mod output;
mod overrides;
mod record;
mod replay;
mod run;
mod selection;
mod serve;
mod store;
mod text;
mod top;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::failure::{Failure, Outcome};
use crate::output::Output;
use crate::store::StoreUrl;

const EXAMPLES: &str = "\
Examples:
  sluicegate top                                  who is being refused, and who is near a limit
  sluicegate keys login --limited                 who is out of room or blocked
  sluicegate reset login user_123                 pardon them
  sluicegate override api acme 500/minute --for 6h
  sluicegate run mail all 10/minute --wait 1h -- ./send.sh
  sluicegate replay access.log --suggest 99.9     which limits would suit this traffic";

/// Operate rate limits, and choose them from real traffic.
#[derive(Parser)]
#[command(name = "sluicegate", version, after_help = EXAMPLES, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The store, such as redis://localhost; by default this user's shared://
    #[arg(long, global = true, value_name = "URL", env = "SLUICEGATE_STORE", hide_env_values = true)]
    store: Option<String>,
    /// Print JSON, in which durations are seconds
    #[arg(long, global = true)]
    json: bool,
}

// Only the chosen command's flags are built, so that the others cost it nothing.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Count a call, if the rules allow it
    #[command(after_help = decide::EXIT_STATUS)]
    Consume(decide::Call),
    /// Say whether a call would be allowed, and count nothing
    #[command(after_help = decide::EXIT_STATUS)]
    Peek(decide::Call),
    /// Run a command, if the rules allow it
    Run(run::Arguments),
    /// Show a key's usage, limits, block, leases and override
    Inspect(record::Address),
    /// Pardon a key: forget its usage and its block
    Reset(record::Address),
    /// Give a key back some of its usage
    Refund(record::Refund),
    /// Give some keys another limit, with no deploy
    Override(overrides::Change),
    /// List the overrides
    Overrides(overrides::Listing),
    /// Refuse a key for a while
    Block(record::Block),
    /// Start afresh: forget every key's usage and block, for one limiter or for all
    Clear(clear::Arguments),
    /// List the keys that have usage, a block or a lease
    Keys(listing::Arguments),
    /// Show the keys that are refused or near their limit, live
    Top(top::Arguments),
    /// Count each limiter's keys, and show how full the store is
    Stats,
    /// Print this machine's metrics for Prometheus, or serve them
    Metrics(metrics::Arguments),
    /// Serve limits to Envoy, nginx, Caddy, Traefik and any language
    #[command(after_help = serve::AFTER_HELP)]
    Serve(Box<serve::Arguments>),
    /// Say what rules mean, and the worst burst that they let through
    Explain(explain::Arguments),
    /// Try rules on access logs, or have limits suggested
    #[command(after_help = replay::EXAMPLES)]
    Replay(Box<replay::Arguments>),
    /// Check the store, and say how to fix what is wrong
    #[command(after_help = "Exits with 0 if all is well, and 1 if there is a problem.")]
    Doctor,
    /// Print a shell's completions
    #[command(after_help = "Example:\n  source <(sluicegate completions bash)")]
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

fn main() -> ExitCode {
    let Arguments { command, store, json } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(misuse) if misuse.use_stderr() || !asks_for_help() => return failure::report_misuse(&misuse),
        Err(help) => help.exit(),
    };
    let mut output = Output::new(json);
    let outcome = dispatch(command, &StoreUrl::new(store, json), &mut output);
    match (outcome, output.flush()) {
        // A reader that has seen enough, such as `head`, is no failure.
        (Err(Failure::Output(error)), _) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        (Err(failure), _) => failure.report(json),
        (Ok(_), Err(error)) if error.kind() != ErrorKind::BrokenPipe => Failure::Output(error).report(json),
        (Ok(status), _) => status,
    }
}

/// A key such as `-h` is followed by rules, and must not end with the status that means "allowed".
///
/// Such a key is an error, unless `--` comes before the limiter's name.
fn asks_for_help() -> bool {
    let words: Vec<_> = std::env::args_os().collect();
    !words[..words.len() - 1]
        .iter()
        .any(|word| word.as_encoded_bytes().starts_with(b"-h") || word == "--help")
}

fn dispatch(command: Command, store: &StoreUrl, output: &mut Output) -> Outcome {
    match command {
        Command::Consume(call) => decide::consume(&call, store, output),
        Command::Peek(call) => decide::peek(&call, store, output),
        Command::Run(arguments) => run::run(&arguments, store, output),
        Command::Inspect(address) => inspect::inspect(&address, store, output),
        Command::Reset(address) => record::reset(&address, store, output),
        Command::Refund(refund) => record::refund(&refund, store, output),
        Command::Override(change) => overrides::change(&change, store, output),
        Command::Overrides(listing) => overrides::list(&listing, store, output),
        Command::Block(block) => record::block(&block, store, output),
        Command::Clear(arguments) => clear::clear(&arguments, store, output),
        Command::Keys(arguments) => listing::keys(&arguments, store, output),
        Command::Top(arguments) => top::top(&arguments, store, output),
        Command::Stats => listing::stats(store, output),
        Command::Metrics(arguments) => metrics::metrics(&arguments, store, output),
        Command::Serve(arguments) => serve::serve(*arguments, store, output),
        Command::Explain(arguments) => explain::explain(&arguments, output),
        Command::Replay(arguments) => replay::replay(&arguments, output),
        Command::Doctor => doctor::doctor(store, output),
        Command::Completions { shell } => {
            // Into memory, because the generator panics at a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sluicegate", &mut script);
            output.write_all(&script)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
