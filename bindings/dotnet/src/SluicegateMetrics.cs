using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>The counts of decisions, waits and stores' health, which are kept with no set-up.</summary>
public static class SluicegateMetrics
{
    /// <summary>The name of the meter that has this process's own counts. Its instruments appear with the first store or limiter.</summary>
    /// <example><c>metrics.AddMeter(SluicegateMetrics.MeterName)</c></example>
    public const string MeterName = "Sluicegate";

    /// <summary>The counts of all of this user's processes on the machine, in Prometheus's text format.</summary>
    /// <remarks>Every process gives the same counts, so scrape only one for each machine. This never waits for the network.</remarks>
    /// <exception cref="DllNotFoundException">The native library can't be loaded.</exception>
    public static string GetPrometheusText()
    {
        StoreLog.Connect();
        Status.Check(Native.Metrics(out nint text, out nint error), error);
        return NativeText.TakeString(text);
    }
}
