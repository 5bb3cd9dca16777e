//! Metrics as Prometheus's text, and as JSON for the bindings.

use serde_json::{Map, Value, json};

use super::families::{Families, Metric, Sample, Type};

impl Type {
    fn as_str(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Gauge => "gauge",
            Self::Histogram => "histogram",
        }
    }
}

pub(super) fn text(families: &Families) -> String {
    let mut text = String::new();
    for (Metric { name, kind, help }, samples) in families.0.iter().filter(|(_, samples)| !samples.is_empty())
    {
        text += &format!("# HELP {name} {help}\n# TYPE {name} {}\n", kind.as_str());
        for Sample { suffix, labels, value } in samples {
            let escaped = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            let labels =
                Vec::from_iter(labels.iter().map(|(label, text)| format!(r#"{label}="{}""#, escaped(text))));
            text += &format!("{name}{suffix}{{{}}} {value}\n", labels.join(","));
        }
    }
    text
}

pub(super) fn json_of_families(families: &Families) -> String {
    let family = |(Metric { name, kind, help }, samples): &(&Metric, Vec<Sample>)| {
        let sample = |it: &Sample| json!({ "name": format!("{name}{}", it.suffix), "labels": labels(it), "value": it.value });
        json!({ "name": name, "help": help, "type": kind.as_str(), "samples": Value::from_iter(samples.iter().map(sample)) })
    };
    Value::from_iter(families.0.iter().map(family)).to_string()
}

/// OpenTelemetry has no histogram that is read from elsewhere, so each part of one is a counter.
pub(super) fn json_of_instruments(families: &Families) -> String {
    let mut instruments = Vec::new();
    for (Metric { name, kind, help }, samples) in &families.0 {
        let stem = name.trim_end_matches("_total").replacen('_', ".", 1);
        let suffixes = if *kind == Type::Histogram { &["_bucket", "_sum", "_count"][..] } else { &[""] };
        let kind = if *kind == Type::Gauge { Type::Gauge } else { Type::Counter };
        for &suffix in suffixes {
            let own = samples.iter().filter(|sample| sample.suffix == suffix);
            let samples = Value::from_iter(own.map(|it| json!({ "labels": labels(it), "value": it.value })));
            instruments.push(json!({ "name": format!("{stem}{suffix}"), "help": help, "type": kind.as_str(), "samples": samples }));
        }
    }
    Value::from(instruments).to_string()
}

fn labels(sample: &Sample) -> Map<String, Value> {
    sample.labels.iter().map(|(name, text)| ((*name).to_owned(), text.as_str().into())).collect()
}
