using System.Diagnostics.CodeAnalysis;
using Microsoft.Extensions.Configuration;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class ReloadTests
{
    internal const string ChildFlag = "--reloads";

    private const string Reloaded = "Information The configuration was reloaded";

    public static async Task AChangedFileIsFollowed()
    {
        await using Reloading app = await Reloading.Start("""  "Policies": {"api": "1/hour", "spare": "1/s"}  """);
        Assert.Equal("200 429 200 200", await app.Site.Statuses("/api", "/api", "/plain", "/plain"));

        await app.Save("""  "Headers": "legacy", "Policies": {"api": "3/hour", "new": "1/s"}  """, Reloaded);
        Assert.Contains("X-RateLimit-Remaining: 1\n", await app.Site.Text("/api"));

        await app.Save("""  "Global": "1/hour", "Policies": {"api": {"Limits": [{"InFlight": 1}]}}  """, Reloaded);
        Assert.Equal("200 429 429", await app.Site.Statuses("/plain", "/plain", "/api"));

        await app.Save("""  "Store": "memory://other", "Policies": {"api": "3/hour"}  """, "Warning Store has changed");
        Assert.Equal("200 200 429", await app.Site.Statuses("/plain", "/api", "/api"));
    }

    public static async Task AnInvalidFileLeavesTheLastGoodOneInForce()
    {
        await using Reloading app = await Reloading.Start("""  "Global": "9/hour", "Policies": {"api": "1/hour"}  """);
        Assert.Equal("200", await app.Site.Statuses("/api"));
        foreach (var (settings, error) in new[]
        {
            ("""  "Policies": {"api": "9/fortnite"}  """, "fortnite"),
            ("""  "Globl": "9/s", "Policies": {"api": "9/s"}  """, "Globl"),
            ("""  "Store": "mongo://", "Policies": {"api": "9/s"}  """, "mongo"),
            ("""  "Policies": {"other": "9/s"}  """, "there is no policy \"api\""),
            ("""  "Policies": {"api":  """, "can't be read"),
        })
        {
            await app.Save(settings, "Error The new configuration is invalid", error);
            Assert.Equal("429", await app.Site.Statuses("/api"), settings);
        }

        // Without the broken file, the other source would be a valid configuration that has no global limit.
        app.Set("Policies:api", "9/s");
        Assert.Contains("RateLimit: \"global\";r=2;", await app.Site.Text("/plain"));

        await app.Save("""  "Global": "99/hour"  """, Reloaded);
        Assert.Equal("200", await app.Site.Statuses("/api"));
    }

    public static async Task ARequestInFlightFinishesOnTheOldLimiters()
    {
        var (entered, leave) = (new TaskCompletionSource(), new TaskCompletionSource());
        await using Reloading app = await Reloading.Start(
            """  "Policies": {"api": {"Count": "failed", "Limits": [{"Rules": "2/hour"}, {"InFlight": 1}]}}  """,
            web => web.UseSluicegate().Use(async (context, next) =>
            {
                if (context.Request.Query.ContainsKey("hold"))
                {
                    entered.SetResult();
                    await leave.Task;
                }

                await next(context);
            }).UseSluicegate());
        Task<string> held = app.Site.Text("/api?hold");
        await entered.Task;
        await app.Save("""  "Global": "99/hour", "Policies": {"api": {"Limits": [{"Rules": "5/hour"}, {"InFlight": 1}]}}  """, Reloaded);
        MemoryTests.Heaps();
        Assert.Contains("Too many requests are in progress.", await app.Site.Text("/api"));
        leave.SetResult();
        Assert.Contains("RateLimit-Policy: \"api\";q=2;w=3600\n", await held);

        // The old policy has refunded it, and freed its slot.
        string text = "";
        await Assert.Eventually(() => (text = app.Site.Text("/api").Result).StartsWith("200", StringComparison.Ordinal));
        Assert.Contains("RateLimit: \"api\";r=4;", text);
    }

    public static async Task ALimitThatTheSetUpCannotApplyFailsNoRequest()
    {
        await using Reloading app = await Reloading.Start("""  "Policies": {"api": "1/hour"}  """, web =>
        {
            web.UseSluicegate().UseAuthentication();
            web.MapGet("/cut", () => "").ShortCircuit();
            web.MapGet("/cut-own", () => "").ShortCircuit().RequireSluicegate(1);
        });
        Assert.Equal("200 500", await app.Site.Statuses("/cut", "/cut-own"));
        app.Set("Global", "9/hour");
        Assert.Equal("200 200 500", await app.Site.Statuses("/cut", "/cut", "/cut-own"));
        app.Set("PerUser", "true");
        Assert.Equal("200 429", await app.Site.Statuses("/api as sub=1", "/api as sub=2"));
        Assert.Equal(2, app.Log.Lines.Count(line => line.StartsWith("Error The reloaded configuration has a limit", StringComparison.Ordinal)));
    }

    public static async Task AGlobalLimitIsRejectedWithoutTheMiddleware()
    {
        using var log = new Log();
        IConfigurationRoot settings = new ConfigurationBuilder().AddInMemoryCollection().Build();
        await using Site site = await Site.Start(app => app.MapGet("/", () => ""), add: builder =>
        {
            builder.Logging.AddProvider(log);
            builder.Services.AddSluicegate(settings);
        });
        settings["Global"] = "0/s";
        settings.Reload();
        Assert.Contains("call app.UseSluicegate()", log.Lines.Single(line => line.StartsWith("Error", StringComparison.Ordinal)));
        Assert.Equal("200", await site.Statuses("/"));
    }

    public static async Task ReloadsKeepNoMemory()
    {
        long growth = await MemoryTests.GrowthOf(ChildFlag, "1000");
        Console.WriteLine($"     1000 reloads: {growth} bytes");
        Assert.True(growth < 400_000);
    }

    /// <summary>What the child process does: it prints by how many bytes the managed and the native heap grew.</summary>
    internal static async Task Child(int measured)
    {
        await using Reloading app = await Reloading.Start("""  "Policies": {"api": {"Limits": [{"Rules": "99999/day fixed_window"}, {"InFlight": 9}]}}  """);
        int count = 10_000;
        async Task<long> HeapsAfter(int reloads)
        {
            for (int i = 0; i < reloads; i++)
            {
                app.Log.Lines.Clear();
                app.Set("Global", $"{++count}/day fixed_window");
                Assert.Contains($"q={count};", await app.Site.Text("/api"));

                // The library's table of handles keeps the size of the most that were ever uncollected.
                if (i % 50 == 0)
                {
                    MemoryTests.Heaps();
                }
            }

            // A catalog's plans go one collection after it, and their limiters one after that.
            MemoryTests.Heaps();
            return MemoryTests.Heaps();
        }

        long before = await HeapsAfter(200);
        Console.WriteLine(await HeapsAfter(measured) - before);
        Files.DeleteTemporary();
    }

    private sealed class MemorySource : ConfigurationProvider, IConfigurationSource
    {
        public IConfigurationProvider Build(IConfigurationBuilder builder) => this;

        public void Change(string key, string value)
        {
            Set(key, value);
            OnReload();
        }
    }

    /// <summary>A site whose section of configuration comes from a watched file, and then from a source in memory.</summary>
    private sealed class Reloading(Site site, Log log, string path, MemorySource memory) : IAsyncDisposable
    {
        public Site Site => site;

        public Log Log => log;

        [SuppressMessage("Reliability", "CA2000", Justification = "The result owns the site and its log.")]
        public static async Task<Reloading> Start(string settings, Action<WebApplication>? use = null)
        {
            var (log, memory, builder) = (new Log(), new MemorySource(), Site.Builder());
            string path = Path.Join(Directory.CreateDirectory(Files.Temporary()).FullName, "appsettings.json");
            Write(path, settings);
            builder.Configuration
                .AddInMemoryCollection([new("Sluicegate:Store", "memory://?clock=manual")])
                .AddJsonFile(path, optional: true, reloadOnChange: true)
                .Add(memory);
            builder.Logging.AddProvider(log).AddFilter((category, _) => category == "Sluicegate");
            builder.Services.AddSluicegate(builder.Configuration.GetSection("Sluicegate"));
            Site site = await Site.Bare(
                app =>
                {
                    (use ?? (web => web.UseSluicegate()))(app);
                    app.MapGet("/api", () => "").RequireSluicegatePolicy("api");
                    app.MapGet("/plain", () => "");
                },
                HeaderLogin.Add,
                builder);
            return new(site, log, path, memory);
        }

        /// <summary>Replaces the file, and waits for a line of the log that has all of these parts.</summary>
        public async Task Save(string settings, params string[] logged)
        {
            log.Lines.Clear();
            Write(path, settings);
            await Assert.Eventually(
                () => log.Lines.Any(line => logged.All(part => line.Contains(part, StringComparison.Ordinal))), string.Join(' ', logged));
        }

        /// <summary>Changes the source in memory, which is followed before this returns.</summary>
        public void Set(string setting, string value) => memory.Change($"Sluicegate:{setting}", value);

        public ValueTask DisposeAsync() => site.DisposeAsync();

        // A rename is one event for the watcher, so no earlier save can still be heard of.
        private static void Write(string path, string settings) =>
            File.Move(Files.TemporaryWith(".json", $"{{\"Sluicegate\": {{{settings}}}}}"), path, overwrite: true);
    }
}
