using System.Text.Json;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>What a store holds for one name and key.</summary>
public sealed class StoreRecord
{
    private StoreRecord(JsonElement json)
    {
        BlockedUntil = json.OptionalNumber("blocked_until") is long end ? Microseconds.ToTime(end) : null;
        Sections = json.GetProperty("sections").List(static section => new RecordSection(section));
    }

    /// <summary>When the running block ends, if there is one.</summary>
    public DateTimeOffset? BlockedUntil { get; }

    /// <summary>The live sections.</summary>
    public IReadOnlyList<RecordSection> Sections { get; }

    internal static StoreRecord? Read(JsonElement json) => json.ValueKind == JsonValueKind.Null ? null : new StoreRecord(json);
}
