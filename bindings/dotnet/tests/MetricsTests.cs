using System.Diagnostics.Metrics;

namespace Sluicegate.Tests;

internal static class MetricsTests
{
    internal const string ChildFlag = "--metrics";

    public static async Task TheTextCountsTheMachineAndTheMeterTheProcess()
    {
        string[] child = ["env", $"SLUICEGATE_METRICS={Files.Temporary()}", .. Command.Self(ChildFlag)];
        await Command.Run(child);
        string output = await Command.Run(child);
        Assert.Contains("""sluicegate_decisions_total{limiter="api",kind="rate",reason="limited",shadow="false",degraded="false"} 4""", output);
        Assert.Equal(
            """
            ObservableCounter`1 sluicegate.decisions api ok 1
            ObservableCounter`1 sluicegate.decisions jobs ok 1
            ObservableGauge`1 sluicegate.slots_in_use jobs  1
            then
            ObservableCounter`1 sluicegate.decisions api ok 1
            ObservableCounter`1 sluicegate.decisions api limited 2
            ObservableCounter`1 sluicegate.decisions jobs ok 1
            """,
            output.Split("\n#")[0]);
    }

    public static async Task TheMeterIsLoadedAfterTheFirstDecisionButInTimeForAListener()
    {
        string source = Files.TemporaryWith(".cs", """
            using var api = new Sluicegate.Limiter("api", "1/hour", "memory://");
            api.Consume("a");
            Console.WriteLine(IsLoaded());
            if (args is ["listen"]) Listen(); else Console.WriteLine(SpinWait.SpinUntil(IsLoaded, 30_000));

            static bool IsLoaded() => AppDomain.CurrentDomain.GetAssemblies().Any(it => it.FullName!.Contains("DiagnosticSource"));

            static void Listen()
            {
                var names = new List<string>();
                new System.Diagnostics.Metrics.MeterListener { InstrumentPublished = (it, _) => names.Add(it.Name) }.Start();
                Console.WriteLine(names.Count(name => name == "sluicegate.decisions"));
            }
            """);
        string[] run = ["env", "SLUICEGATE_METRICS=off", Files.InCheckout("bindings/dotnet/run"), source];
        Assert.Equal(("False\n1", "False\nTrue"), (await Command.Run([.. run, "listen"]), await Command.Run(run)));
    }

    /// <summary>What the child process does. Its two limiters have a store each, and must still be published once.</summary>
    internal static void Child()
    {
        using MeterListener listener = Listen((instrument, value, tags) => Console.WriteLine(
            $"{instrument.GetType().Name} {instrument.Name} {tags.GetValueOrDefault("limiter")} {tags.GetValueOrDefault("reason")} {value}"));
        using var api = new Limiter("api", "1/hour", "memory://");
        using var jobs = new InFlightLimiter("jobs", 1, "memory://");
        api.Consume("a");
        using (jobs.Acquire("a"))
        {
            listener.RecordObservableInstruments();
        }

        Console.WriteLine("then");
        api.Consume("a");
        api.Consume("a");
        listener.RecordObservableInstruments();
        Console.Write(SluicegateMetrics.GetPrometheusText());
    }

    /// <summary>Hears the observable instruments' measurements that aren't zero.</summary>
    internal static MeterListener Listen(Action<Instrument, double, Dictionary<string, object?>> hear)
    {
        var listener = new MeterListener
        {
            InstrumentPublished = static (instrument, listener) =>
            {
                if (instrument is { Meter.Name: "Sluicegate", IsObservable: true })
                {
                    listener.EnableMeasurementEvents(instrument);
                }
            },
        };
        listener.SetMeasurementEventCallback<double>((instrument, value, tags, _) =>
        {
            if (value != 0)
            {
                hear(instrument, value, new(tags.ToArray()));
            }
        });
        listener.Start();
        return listener;
    }
}
