using System.Text.Json;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>A store's health. The figures about its table are null while the store can't give them.</summary>
public sealed record StoreStats
{
    internal StoreStats(JsonElement json)
    {
        Degraded = json.Number("degraded");
        Records = json.OptionalNumber("records");
        BytesUsed = json.OptionalNumber("bytes_used");
        Size = json.OptionalNumber("size");
    }

    /// <summary>How many of this process's decisions came from the failure policy.</summary>
    public long Degraded { get; }

    /// <summary>The records in the table, with expired ones that have not been reclaimed yet.</summary>
    public long? Records { get; }

    /// <summary>The bytes that those records and their index take.</summary>
    public long? BytesUsed { get; }

    /// <summary>The table's size in bytes.</summary>
    public long? Size { get; }
}
