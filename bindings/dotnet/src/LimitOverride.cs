using System.Text.Json;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>A limit that some of a limiter's keys have in place of the limiter's own.</summary>
public sealed record LimitOverride
{
    private LimitOverride(JsonElement json)
    {
        Kind = Enum.Parse<OverrideKind>(json.String("kind")!, ignoreCase: true);
        Pattern = json.String("pattern")!;
        Limit = json.String("limit")!;
        Note = json.String("note")!;
        SetAt = Microseconds.ToTime(json.Number("set_at"));
        ExpiresAt = json.OptionalNumber("expires_at") is long end ? Microseconds.ToTime(end) : null;
    }

    /// <summary>How it picks its keys.</summary>
    public OverrideKind Kind { get; }

    /// <summary>The key, the network or the prefix, with U+FFFD for bytes that aren't UTF-8. It is empty for all keys.</summary>
    public string Pattern { get; }

    /// <summary>The <see cref="Kind"/> and the <see cref="Pattern"/>, as <c>RemoveOverride</c> takes them.</summary>
    public OverrideTarget Target => OverrideTarget.Of(Kind, Pattern);

    /// <summary>Rule text or, for an in-flight limiter, a number. Either may be <c>unlimited</c>.</summary>
    public string Limit { get; }

    /// <summary>Why it was set; empty if no note was given.</summary>
    public string Note { get; }

    /// <summary>When it was set, by the store's clock.</summary>
    public DateTimeOffset SetAt { get; }

    /// <summary>When it ends; null if it lasts until it is removed.</summary>
    public DateTimeOffset? ExpiresAt { get; }

    internal static LimitOverride? Read(JsonElement json) => json.ValueKind == JsonValueKind.Null ? null : new LimitOverride(json);

    internal static IReadOnlyList<LimitOverride> ReadAll(JsonElement json) => json.List(static listed => new LimitOverride(listed));
}
