using System.Collections.ObjectModel;
using System.Text.Json;

namespace Sluicegate.Interop;

/// <summary>Reads the library's JSON reports, without reflection.</summary>
internal static class Report
{
    public static T Take<T>(nint json, Func<JsonElement, T> read) => Read(NativeText.TakeBytes(json), read);

    public static T Read<T>(ReadOnlyMemory<byte> json, Func<JsonElement, T> read)
    {
        using var document = JsonDocument.Parse(json);
        return read(document.RootElement);
    }

    public static ReadOnlyCollection<T> List<T>(this JsonElement json, Func<JsonElement, T> read) =>
        json.EnumerateArray().Select(read).ToList().AsReadOnly();

    public static string? String(this JsonElement json, string name) => json.GetProperty(name).GetString();

    public static bool Flag(this JsonElement json, string name) => json.GetProperty(name).GetBoolean();

    public static long Number(this JsonElement json, string name) => json.GetProperty(name).GetInt64();

    public static long? OptionalNumber(this JsonElement json, string name) =>
        json.GetProperty(name).ValueKind == JsonValueKind.Null ? null : json.Number(name);

    public static TimeSpan Duration(this JsonElement json, string name) => Microseconds.ToTimeSpan(json.Number(name));

    /// <summary>A reason that a later library has added is -1, which has no name.</summary>
    public static Reason Reason(this JsonElement json) => json.String("reason") switch
    {
        "ok" => Sluicegate.Reason.Ok,
        "limited" => Sluicegate.Reason.Limited,
        "blocked" => Sluicegate.Reason.Blocked,
        "too_large" => Sluicegate.Reason.TooLarge,
        "store_error" => Sluicegate.Reason.StoreError,
        _ => (Reason)(-1),
    };

    public static Algorithm Algorithm(this JsonElement json) => json.String("algorithm") switch
    {
        "sliding_log" => Sluicegate.Algorithm.SlidingLog,
        "fixed_window" => Sluicegate.Algorithm.FixedWindow,
        "sliding_window" => Sluicegate.Algorithm.SlidingWindow,
        "token_bucket" => Sluicegate.Algorithm.TokenBucket,
        "leaky_bucket" => Sluicegate.Algorithm.LeakyBucket,
        _ => Sluicegate.Algorithm.Unknown,
    };
}
