namespace Sluicegate;

/// <summary>How a rule counts.</summary>
public enum Algorithm
{
    /// <summary>An algorithm of a later release.</summary>
    Unknown,

    /// <summary><c>sliding_log</c>: never more than the count in any period.</summary>
    SlidingLog,

    /// <summary><c>fixed_window</c>: a count that starts again each period.</summary>
    FixedWindow,

    /// <summary><c>sliding_window</c>: this window's count, and a fading share of the last one's.</summary>
    SlidingWindow,

    /// <summary><c>token_bucket</c>: a burst that refills at a steady rate.</summary>
    TokenBucket,

    /// <summary><c>leaky_bucket</c>: evenly spaced calls, with an optional queue.</summary>
    LeakyBucket,
}
