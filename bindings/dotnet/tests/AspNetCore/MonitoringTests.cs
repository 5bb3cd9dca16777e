using System.Collections.Concurrent;
using System.Diagnostics.Metrics;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class MonitoringTests
{
    public static async Task AnOutageShowsInTheHealthCheckAndTheLog()
    {
        using var log = new Log();
        await using Site site = await Site.Limited(
            app =>
            {
                app.MapHealthChecks("/health");
                app.MapGet("/", () => "").RequireSluicegate(9);
            },
            options => (options.Store, options.OnError) = (Stores.Redis.Url(), OnError.Deny),
            builder =>
            {
                builder.Services.AddHealthChecks().AddSluicegate();
                builder.Logging.AddProvider(log).AddFilter((category, _) => category == "Sluicegate");
            });
        Assert.Contains("Healthy", await site.Text("/health"));
        await Stores.Redis.WhileDown(
            async () =>
            {
                Assert.Equal("503", await site.Statuses("/"));
                Assert.Contains("Degraded", await site.Text("/health"));
                await Assert.Eventually(() => log.Lines.Any(line => line.StartsWith("Warning", StringComparison.Ordinal) && line.Contains("redis://", StringComparison.Ordinal)));
            },
            frozen: false);
    }

    public static async Task AWrongPasswordIsLoggedAsAnError()
    {
        using var log = new Log();
        await using Site site = await Site.Limited(
            app => app.MapGet("/", () => "").RequireSluicegate(9),
            options => options.Store = OutageTests.WithPassword(Stores.Redis.Url("timeout=30s")),
            builder => builder.Logging.AddProvider(log).AddFilter((category, _) => category == "Sluicegate"));
        Assert.Equal("200", await site.Statuses("/"));
        await Assert.Eventually(() => log.Lines.Any(line => line.StartsWith("Error", StringComparison.Ordinal) && line.Contains("the password is wrong", StringComparison.Ordinal)));
    }

    public static async Task TheMeterCountsByPolicyAndTemplate()
    {
        await using Site site = await Site.Limited(app => app.MapGet("/a/{id}", () => "").RequireSluicegate(1), options => options.Global = new("9/s"));
        var (counts, durations) = (new ConcurrentQueue<string>(), new ConcurrentQueue<double>());
        using var listener = new MeterListener();
        listener.InstrumentPublished = (instrument, _) =>
        {
            if (instrument.Meter.Name == "Sluicegate")
            {
                listener.EnableMeasurementEvents(instrument);
            }
        };
        listener.SetMeasurementEventCallback<long>((_, count, tags, _) => counts.Enqueue($"{count} {string.Join(' ', tags.ToArray().Select(tag => tag.Value))}"));
        listener.SetMeasurementEventCallback<double>((_, seconds, _, _) => durations.Enqueue(seconds));
        listener.Start();

        Assert.Equal("200 429 404", await site.Statuses("/a/1", "/a/2", "/missing"));
        string[] expected =
        [
            "1 global /a/{id} True ok False",
            "1 endpoint /a/{id} True ok False",
            "1 global /a/{id} True ok False",
            "1 endpoint /a/{id} False limited False",
            "1 global  True ok False",
        ];
        Assert.Equal((string.Join('\n', expected), 5), (string.Join('\n', counts), durations.Count));
    }
}
