//! Allowed and refused over time, as SVG. It holds only numbers and dates, so nothing needs escaping.

use std::time::Duration;

use sluicegate_core::bounds::SECOND;

use super::{date_and_time, instant};
use crate::replay::timeline::{DAY, Timeline, round_step};
use crate::text::{self, count};

const LEFT: f64 = 70.0;
const TOP: f64 = 12.0;
const WIDTH: f64 = 850.0;
const HEIGHT: f64 = 180.0;
const MAX_TIME_LABELS: u64 = 8;

/// `refused` has a count for each bar.
pub fn figure(timeline: &Timeline, refused: &[u64]) -> String {
    let tallest = timeline.bars.iter().copied().max().unwrap_or(1);
    let step = count_step(tallest);
    let ceiling = tallest.next_multiple_of(step);
    let y = |requests: u64| TOP + HEIGHT * (1.0 - requests as f64 / ceiling as f64);
    let span = timeline.width * timeline.bars.len() as u64;
    let x = |time: u64| LEFT + WIDTH * (time - timeline.start) as f64 / span as f64;

    let mut shapes = Vec::new();
    for requests in (0..=ceiling).step_by(step as usize) {
        let (y, label) = (y(requests), LEFT - 8.0);
        shapes.push(format!(
            r#"<path d="M{LEFT} {y:.1}h{WIDTH}"/><text x="{label}" y="{y:.1}" dy="4" text-anchor="end">{requests}</text>"#
        ));
    }
    for (time, label) in time_labels(timeline.start, span) {
        let (x, y) = (x(time), y(0));
        shapes.push(format!(
            r#"<path d="M{x:.1} {y}v5"/><text x="{x:.1}" y="{y}" dy="20" text-anchor="middle">{label}</text>"#
        ));
    }
    let width = 0.85 * WIDTH / timeline.bars.len() as f64;
    for ((&requests, &refused), index) in timeline.bars.iter().zip(refused).zip(0..) {
        let (time, allowed) = (timeline.start + index * timeline.width, requests - refused);
        let part = |class: &str, from: u64, to: u64| {
            // A few refusals among many requests must still show.
            let height = if from == to { 0.0 } else { (y(from) - y(to)).max(1.0) };
            let (x, y) = (x(time), y(from) - height);
            format!(
                r#"<rect class="{class}" x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}"/>"#
            )
        };
        shapes.push(format!(
            "<g><title>{}: {allowed} allowed, {refused} refused</title>{}{}</g>",
            date_and_time(time),
            part("allowed", 0, allowed),
            part("refused", allowed, requests),
        ));
    }
    format!(
        r#"<figure><svg viewBox="0 0 960 220" role="img" aria-label="Requests allowed and refused over time">
{}
</svg><figcaption><span class="allowed">■</span> allowed <span class="refused">■</span> refused. {}</figcaption></figure>"#,
        shapes.join("\n"),
        caption(timeline),
    )
}

fn caption(timeline: &Timeline) -> String {
    let caption =
        format!("Requests per {}; times are UTC.", text::period(Duration::from_micros(timeline.width)));
    match timeline.strays {
        0 => caption,
        strays => format!("{caption} Counted but not drawn: {} far from the rest.", count(strays, "request")),
    }
}

/// A round step that reaches the tallest bar in at most five.
fn count_step(tallest: u64) -> u64 {
    let least = tallest.div_ceil(5).max(1);
    let power = 10_u64.pow(least.ilog10());
    [power, 2 * power, 5 * power].into_iter().find(|&step| step >= least).unwrap_or(10 * power)
}

fn time_labels(start: u64, span: u64) -> impl Iterator<Item = (u64, String)> {
    let step = round_step(span.div_ceil(MAX_TIME_LABELS));
    let format = match step {
        DAY.. => "%Y-%m-%d",
        _ if step < 60 * SECOND => "%H:%M:%S",
        _ => "%b %-d %H:%M",
    };
    let times = (start.next_multiple_of(step)..=start + span).step_by(step as usize);
    times.map(move |time| (time, instant(time).strftime(format).to_string()))
}
