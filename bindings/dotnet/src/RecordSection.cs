using System.Text.Json;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>A record's count for one algorithm and period.</summary>
public sealed record RecordSection
{
    internal RecordSection(JsonElement json)
    {
        Algorithm = json.Algorithm();
        Aligned = json.Flag("aligned");
        Stepped = json.Flag("stepped");
        Period = json.Duration("period");
        Used = json.Number("used");
        Limit = json.OptionalNumber("limit");
        ExpiresAt = Microseconds.ToTime(json.Number("expires_at"));
    }

    /// <summary>The algorithm that last wrote it.</summary>
    public Algorithm Algorithm { get; }

    /// <summary>Whether it is a window with <c>align=</c>.</summary>
    public bool Aligned { get; }

    /// <summary>Whether it is a bucket with <c>refill=step</c>.</summary>
    public bool Stepped { get; }

    /// <summary>The period.</summary>
    public TimeSpan Period { get; }

    /// <summary>What is in use, rounded up.</summary>
    public long Used { get; }

    /// <summary>The limit of the rule that last wrote it, or null if the record doesn't say.</summary>
    public long? Limit { get; }

    /// <summary>When nothing is in use any more.</summary>
    public DateTimeOffset ExpiresAt { get; }
}
