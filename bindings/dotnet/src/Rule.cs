using System.Text.Json;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>One of a limiter's rules, with its defaults filled in.</summary>
public sealed record Rule
{
    internal Rule(JsonElement json)
    {
        Text = json.String("text")!;
        Algorithm = json.Algorithm();
        Count = json.Number("count");
        Period = json.Duration("period");
        Limit = json.Number("limit");
        Burst = json.Number("burst");
        Queue = json.Number("queue");
        Stepped = json.Flag("stepped");
        Align = json.String("align");
        Anchor = json.String("anchor");
        Block = json.Duration("block");
        BlockMax = json.Duration("block_max");
    }

    /// <summary>The rule as it was written, with single spaces.</summary>
    public string Text { get; }

    /// <summary>How it counts.</summary>
    public Algorithm Algorithm { get; }

    /// <summary>The cost allowed in each period.</summary>
    public long Count { get; }

    /// <summary>The period.</summary>
    public TimeSpan Period { get; }

    /// <summary>Its capacity: the count, or burst and queue together for a bucket.</summary>
    public long Limit { get; }

    /// <summary>A bucket's burst; 0 for other algorithms.</summary>
    public long Burst { get; }

    /// <summary>A bucket's queue; 0 for other algorithms.</summary>
    public long Queue { get; }

    /// <summary>Whether it has <c>refill=step</c>.</summary>
    public bool Stepped { get; }

    /// <summary>The time zone of <c>align=</c>, if it has one.</summary>
    public string? Align { get; }

    /// <summary>The date of <c>from=</c> on that zone's clocks, such as <c>2030-01-31T00:00:00</c>, if it has one.</summary>
    public string? Anchor { get; }

    /// <summary>The length of the block that a refusal starts; zero for none.</summary>
    public TimeSpan Block { get; }

    /// <summary>The longest that its blocks grow to, under <c>block_max=</c>; zero if they don't grow.</summary>
    public TimeSpan BlockMax { get; }
}
