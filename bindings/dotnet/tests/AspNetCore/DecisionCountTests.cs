using System.Diagnostics.Metrics;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class DecisionCountTests
{
    internal const string ChildFlag = "--decision-counts";

    public static async Task EachRequestIsOneDecisionInEitherMiddleware() => Assert.Equal(
        """
        200 429 200 429 200 200 429
        bucket ok 2
        built-in limited 1
        built-in ok 1
        ours limited 1
        ours ok 1
        slots too_large 1
        """,
        await Command.Run(["env", $"SLUICEGATE_METRICS={Files.Temporary()}", .. Command.Self(ChildFlag)]));

    /// <summary>What the child process does.</summary>
    internal static async Task Child()
    {
        using var store = new Store("memory://");
        using Limiter ours = new("ours", "1/hour", store), builtIn = new("built-in", "1/hour", store), bucket = new("bucket", "2/s burst=1 queue=1", store);
        using var slots = new InFlightLimiter("slots", 0, store);
        await using Site site = await Site.Limited(
            app =>
            {
                app.UseRateLimiter();
                app.MapGet("/ours", () => "").RequireSluicegate(ours);
                Array.ForEach(["built-in", "bucket", "slots"], name => app.MapGet(name, () => "").RequireRateLimiting(name));
            },
            add: builder => builder.Services.AddRateLimiter(options => options
                .UseSluicegateRefusals()
                .AddPolicy("built-in", context => builtIn.AsPartition(context))
                .AddPolicy("bucket", context => bucket.AsPartition(context))
                .AddPolicy("slots", context => slots.AsPartition(context))));
        Console.WriteLine(await site.Statuses("/ours", "/ours", "/built-in", "/built-in", "/bucket", "/bucket", "/slots"));

        var counts = new List<string>();
        using MeterListener listener = MetricsTests.Listen((instrument, value, tags) =>
        {
            if (instrument.Name == "sluicegate.decisions")
            {
                counts.Add($"{tags["limiter"]} {tags["reason"]} {value}");
            }
        });
        listener.RecordObservableInstruments();
        Console.WriteLine(string.Join('\n', counts.Order(StringComparer.Ordinal)));
    }
}
