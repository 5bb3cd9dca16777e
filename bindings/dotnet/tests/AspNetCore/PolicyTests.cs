using Microsoft.AspNetCore.Routing;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class PolicyTests
{
    public static async Task AGroupsEndpointsCountApartAndMayOverrideIt()
    {
        await using Site site = await Site.Limited(app =>
        {
            RouteGroupBuilder group = app.MapGroup("/api").RequireSluicegate(1);
            group.MapGet("/a", () => "");
            group.MapMethods("/a", ["HEAD"], () => "");
            group.MapPost("/a", () => "");
            group.MapGet("/more", () => "").RequireSluicegate("2/hour");
            group.MapGet("/free", () => "").DisableSluicegate();
            group.MapGet("/天气", [RateLimiting(2)] () => "");
        });
        Assert.Equal("200 429 429 200 429", await site.Statuses("/api/a", "/API/a/", "HEAD /api/a", "POST /api/a", "POST /api/a"));
        Assert.Equal("200 200 429 200 200", await site.Statuses("/api/more", "/api/more", "/api/more", "/api/free", "/api/free"));
        Assert.Equal("200 200 429", await site.Statuses("/api/天气", "/api/天气", "/api/天气"));
    }

    public static async Task ALimitersNameStaysTheSameBetweenReleasesAndIsNotSent()
    {
        await using Site site = await Site.Limited(app => app.MapGet("/a/{id}", () => "").RequireSluicegate(1), options => options.Application = "Shop");
        Assert.Contains("RateLimit-Policy: \"GET /a/{id}\";q=1;w=60\nRateLimit: \"GET /a/{id}\";", await site.Text("/a/1"));
        Assert.Contains("\"violated-policies\":[\"GET /a/{id}\"]", await site.Text("/a/1"));
        Assert.True(site.Services.GetRequiredService<Store>().Inspect("GET /a/{id}@8286bb1c", "127.0.0.1") is not null);
    }

    public static async Task ARequestsLimitersHaveDifferentLabels()
    {
        await using Site site = await Site.Limited(
            app => Array.ForEach(["api", "global"], name => app.MapGet(name, () => "").RequireSluicegatePolicy(name)),
            options =>
            {
                (options.Global, options.Policies["global"]) = (new("9/s"), new("8/s"));
                options.Policies["api"] = new("3/s") { Limits = { new() { InFlight = 1 }, new() { Rules = "2/s" }, new() { Rules = "1/s", Name = "api" } } };
            });
        Assert.Contains("Policy: \"global\";q=9;w=1, \"global#2\";q=8;w=1\n", await site.Text("/global"));
        Assert.Contains("Policy: \"global\";q=9;w=1, \"api#2\";q=3;w=1, \"api#3\";q=2;w=1, \"api\";q=1;w=1\n", await site.Text("/api"));
    }

    public static async Task ALimitInTheGlobalPolicyAndTheEndpointsCountsOnce(Store store)
    {
        using var rate = new Limiter("rate", "2/hour", store);
        await using Site site = await Site.Limited(app => app.MapGet("/", () => "").RequireSluicegate(rate), options => options.Global = new(rate));
        Assert.Contains("RateLimit: \"rate\";r=1;", await site.Text("/"));
        Assert.Equal("200 429", await site.Statuses("/", "/"));
    }

    public static async Task AMisspeltPlanIsAnErrorAndOnlyNullIsNoLimit()
    {
        var plans = new Dictionary<string, Limiter?> { ["staff"] = null };
        await using Site site = await Site.Limited(
            app => app.MapGet("/", () => ""),
            options => options.Global = new() { Limits = { new() { Choose = context => plans[context.Request.Query["plan"]!] } } });
        Assert.Equal("200 500", await site.Statuses("/?plan=staff", "/?plan=staf"));
    }

    public static async Task EndpointsThatNameAPolicyCountTogether()
    {
        await using Site site = await Site.Limited(
            app =>
            {
                app.MapGet("/a", () => "").RequireSluicegatePolicy("api");
                app.MapGet("/b", [RateLimiting(Policy = "API", Message = "Slow down.")] () => "");
            },
            options => options.Policies["api"] = new("2/hour"));
        Assert.Equal("200 200 429", await site.Statuses("/a", "/b", "/a"));
        Assert.Contains("Slow down.", await site.Text("/b"));
    }

    public static async Task ANamedLimitCountsWithAnyLimiterOfThatName(Store store)
    {
        using var elsewhere = new Limiter("quota", "2/hour", store);
        elsewhere.Consume("user:42");
        await using Site site = await Site.Limited(
            app => app.MapGet("/", () => ""),
            options => options.Global = new() { Limits = { new() { Name = "quota", Rules = "2/hour", PerUser = true } } },
            builder =>
            {
                HeaderLogin.Add(builder);
                builder.Services.AddSingleton(store);
            });
        Assert.Equal("200 429", await site.Statuses("/ as sub=42", "/ as sub=42"));
    }

    public static async Task MiddlewareThatIsAddedTwiceCountsOnce()
    {
        await using Site site = await Site.Limited(
            app =>
            {
                app.UseSluicegate();
                app.MapGet("/", () => "").RequireSluicegate(1);
            },
            options => options.Global = new("2/hour"));
        Assert.Equal("200 404 429", await site.Statuses("/", "/missing", "/missing"));
    }

    public static async Task AClientThatHangsUpFreesItsSlotAndStillCounts(Store store)
    {
        using var slots = new InFlightLimiter("slots", 1, store);
        using var rate = new Limiter("rate", "1/hour", store);
        var (entered, leave) = (new TaskCompletionSource(), new TaskCompletionSource());
        var policy = new RequestPolicy(rate) { Key = _ => "a", Count = CountedResponses.Failed, Limits = { new() { Limiter = slots } } };
        await using (Site site = await Site.Limited(app => app.MapGet("/", () => entered.TrySetResult() ? leave.Task : Task.CompletedTask).RequireSluicegate(policy)))
        {
            using var hangUp = new CancellationTokenSource();
            Task held = site.Send("/", hangUp.Token);
            await entered.Task;
            Assert.True(!Slots.IsFree(slots));
            await hangUp.CancelAsync();
            await Assert.ThrowsAsync<OperationCanceledException>("", () => held);
            await Assert.Eventually(() => Slots.IsFree(slots));
            leave.SetResult();
        }

        Assert.True(!rate.Peek("a").Allowed);
    }

    public static async Task TheGlobalPolicyComesFirstAndTheEndpointsHeadersWin()
    {
        await using Site nested = await Site.Limited(
            app => app.MapGet("/", (HttpContext context) => $"{context.GetSluicegateDecision()?.Remaining} left").RequireSluicegate(5),
            options => options.Global = new("1/hour"));
        string first = await nested.Text("/");
        Assert.Contains("q=5;w=60\n", first);
        Assert.Contains("4 left", first);
        Assert.Contains("RateLimit-Policy: \"global\";", await nested.Text("/"));
    }

    public static async Task FunctionsMayBeAsyncAndTheNearestSettingWins()
    {
        static async ValueTask<T> Later<T>(T value)
        {
            await Task.Yield();
            return value;
        }

        using var limiter = new Limiter("plan", "4/hour", "memory://");
        await using Site site = await Site.Limited(
            app => app.MapGet("/", () => "").RequireSluicegate(new RequestPolicy
            {
                CostOfAsync = _ => Later(2L),
                Limits = { new() { ChooseAsync = _ => Later<AnyLimiter?>(limiter), KeyAsync = context => Later<string?>(context.Request.Query["key"]) } },
            }),
            options => (options.Cost, options.Key, options.SkipAsync) = (4, _ => "top", context => Later(context.Request.Query.ContainsKey("skip"))));
        Assert.Equal("200 200 429 200 200", await site.Statuses("/?key=", "/?key=", "/?key=", "/?key=&skip", "/"));
        Assert.Equal((0, 2), (limiter.Peek("", 0).Remaining, limiter.Peek("127.0.0.1", 0).Remaining));
    }

    public static async Task ARequestThatIsRunAgainForAnErrorPageCountsOnce()
    {
        await using Site site = await Site.Start(
            app =>
            {
                app.UseExceptionHandler("/error").UseStatusCodePagesWithReExecute("/error").UseSluicegate();
                app.MapGet("/fail", string () => throw new FormatException());
                app.MapGet("/error", () => "sorry").RequireSluicegate(0);
            },
            options => (options.Global, options.OnRefused) = (new("3/hour"), (_, _) => Task.CompletedTask),
            builder => builder.Services.AddSingleton(new System.Diagnostics.DiagnosticListener("test")));
        foreach (var (request, status, left) in new[] { ("/fail", 500, 2), ("/missing", 404, 1), ("/fail", 500, 0), ("/fail", 429, 0) })
        {
            string text = await site.Text(request);
            Array.ForEach([$"{status}\n", $";r={left};", "sorry"], part => Assert.Contains(part, text));
        }
    }

    public static async Task ARequestThatEndsDuringItsDelayIsRefunded()
    {
        using var limiter = new Limiter("queue", "1/hour queue=1", Stores.Redis.Url());
        await using Site site = await Site.Limited(app => app.MapGet("/", () => "").RequireSluicegate(limiter));
        Assert.Equal("200", await site.Statuses("/"));

        using var hangUp = new CancellationTokenSource();
        Task held = site.Send("/", hangUp.Token);
        await Assert.Eventually(() => !limiter.Peek("127.0.0.1").Allowed);
        await hangUp.CancelAsync();
        await Assert.ThrowsAsync<OperationCanceledException>("", () => held);
        await Assert.Eventually(() => limiter.Peek("127.0.0.1").Allowed);
    }

    public static async Task RequestsThatWaitForTheStoreHoldNoThreads()
    {
        const int Crowd = 100;
        int arrived = 0;
        await using Site site = await Site.Limited(
            app => app.MapGet("/", () => "").RequireSluicegate($"{Crowd / 2}/hour"),
            options => (options.Store, options.Skip) = (Stores.Redis.Url(), _ => Interlocked.Increment(ref arrived) < 0));
        Task<string>[] requests = [];
        await Stores.Redis.WhileDown(async () =>
        {
            requests = [.. Enumerable.Range(0, Crowd).Select(_ => site.Statuses("/"))];
            await Assert.Eventually(() => Volatile.Read(ref arrived) == Crowd);
            ThreadPool.GetMaxThreads(out int most, out _);
            await Assert.Eventually(() =>
            {
                ThreadPool.GetAvailableThreads(out int free, out _);
                return most - free < Crowd / 2;
            });
        });
        Assert.Equal(Crowd / 2, (await Task.WhenAll(requests)).Count(status => status == "200"));
    }
}
