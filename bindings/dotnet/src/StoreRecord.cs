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
        LastBlock = json.Duration("last_block");
        OverriddenBy = LimitOverride.Read(json.GetProperty("overridden_by"));
    }

    /// <summary>When the running block ends, if there is one.</summary>
    public DateTimeOffset? BlockedUntil { get; }

    /// <summary>The live sections.</summary>
    public IReadOnlyList<RecordSection> Sections { get; }

    /// <summary>The length of the key's last block under <c>block_max=</c>, which the next one doubles; zero for none.</summary>
    public TimeSpan LastBlock { get; }

    /// <summary>The override that the key is under, if there is one.</summary>
    public LimitOverride? OverriddenBy { get; }

    internal static StoreRecord? Read(JsonElement json) => json.ValueKind == JsonValueKind.Null ? null : new StoreRecord(json);
}
