using System.Diagnostics.CodeAnalysis;
using System.Diagnostics.Metrics;
using System.Runtime.CompilerServices;
using System.Text.Json;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>Publishes the library's counts for this process as observable instruments. Nothing runs until a listener collects.</summary>
/// <remarks>
/// A listener asks each instrument in turn, and doesn't say when a collection begins. So the instruments share one snapshot, which
/// is replaced when an instrument asks for it a second time, or when it is too old to belong to the same collection.
/// </remarks>
internal static class ProcessMeter
{
    private const long MaxSnapshotAgeMilliseconds = 100;

    private static readonly object s_snapshotLock = new();

    // Each instrument's measurements, by position. An instrument leaves null in place of those that it takes.
    private static Measurement<double>[]?[]? s_snapshot;
    private static long s_snapshotTime;

    /// <summary>Not inlined, so that compiling the caller loads no assembly.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    [SuppressMessage("Reliability", "CA2000", Justification = "The meter lasts as long as the process, and the runtime holds it.")]
    public static void Publish()
    {
        var meter = new Meter(SluicegateMetrics.MeterName);
        using JsonDocument instruments = Read();
        for (int i = 0; i < instruments.RootElement.GetArrayLength(); i++)
        {
            int position = i;
            JsonElement instrument = instruments.RootElement[i];
            Func<IEnumerable<Measurement<double>>> observe = () => Observe(position);
            if (instrument.String("type") == "counter")
            {
                meter.CreateObservableCounter(instrument.String("name")!, observe, description: instrument.String("help"));
            }
            else
            {
                meter.CreateObservableGauge(instrument.String("name")!, observe, description: instrument.String("help"));
            }
        }
    }

    private static Measurement<double>[] Observe(int position)
    {
        lock (s_snapshotLock)
        {
            if (s_snapshot?[position] is null || Environment.TickCount64 - s_snapshotTime > MaxSnapshotAgeMilliseconds)
            {
                using JsonDocument instruments = Read();
                s_snapshot = [.. instruments.RootElement.EnumerateArray().Select(MeasurementsOf)];
                s_snapshotTime = Environment.TickCount64;
            }

            Measurement<double>[] measurements = s_snapshot[position]!;
            s_snapshot[position] = null;
            return measurements;
        }
    }

    private static JsonDocument Read()
    {
        Status.Check(Native.ProcessMetrics(out nint json, out nint error), error);
        return JsonDocument.Parse(NativeText.TakeBytes(json));
    }

    private static Measurement<double>[] MeasurementsOf(JsonElement instrument) =>
    [
        .. instrument.GetProperty("samples").EnumerateArray().Select(static sample => new Measurement<double>(
            sample.GetProperty("value").GetDouble(),
            sample.GetProperty("labels").EnumerateObject().Select(static label => KeyValuePair.Create<string, object?>(label.Name, label.Value.GetString())))),
    ];
}
