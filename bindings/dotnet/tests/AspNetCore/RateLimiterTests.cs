using System.Threading.RateLimiting;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class RateLimiterTests
{
    public static async Task TheBuiltInMiddlewareChargesEachLimiterOnce(Store store)
    {
        using Limiter global = new("global", "9/hour", store), own = new("own", "2/hour", store);
        await using Site site = await Site.Bare(
            app =>
            {
                app.UseRateLimiter();
                app.MapGet("/", () => "").RequireRateLimiting("own");
            },
            builder => builder.Services.AddRateLimiter(options => options
                .UseSluicegateRefusals()
                .AddPolicy("own", _ => RateLimitPartition.Get("a", own.AsRateLimiter))
                .GlobalLimiter = global.AsGlobalLimiter(_ => "a")));
        Assert.Equal("200 200 429", await site.Statuses("/", "/", "/"));
        Assert.Contains("Retry-After: 3600\n", await site.Text("/"));
        Assert.Equal(5, global.Peek("a", 0).Remaining);
    }

    public static async Task TheBuiltInMiddlewareCountsARequestOnceAndAPreflightNever(Store store)
    {
        using Limiter global = new("global", "9/hour", store), own = new("own", "9/hour", store);
        await using Site site = await Site.Start(
            app =>
            {
                app.UseStatusCodePagesWithReExecute("/error").UseRateLimiter().UseRateLimiter();
                app.Map("/same", () => "").RequireRateLimiting("same");
                app.Map("/own", Results.NoContent).RequireRateLimiting("own");
                app.Map("/error", () => "sorry").RequireRateLimiting("own");
            },
            add: builder => builder.Services.AddRateLimiter(options => options
                .AddPolicy("same", context => global.AsPartition(context))
                .AddPolicy("own", context => own.AsPartition(context, "a"))
                .GlobalLimiter = global.AsGlobalLimiter()));
        Assert.Equal("200 204 404 204", await site.Statuses("/same", "/own", "/missing", $"OPTIONS /own{BrowserTests.Preflight}"));
        Assert.Equal((6, 8), (global.Peek("127.0.0.1", 0).Remaining, own.Peek("a", 0).Remaining));
    }

    public static async Task TheClientsKeyTakesTheServices()
    {
        using var limiter = new Limiter("api", "1/hour");
        await using Site site = await Site.Bare(
            app => app.UseRateLimiter(), builder => builder.Services.AddRateLimiter(options => options.GlobalLimiter = limiter.AsGlobalLimiter()));
        Assert.Contains("call builder.Services.AddSluicegate()", await site.Text("/"));
    }

    public static async Task TheBuiltInMiddlewareHoldsASlotForARequest(Store store)
    {
        using var slots = new InFlightLimiter("slots", 1, store);
        var (entered, leave) = (new TaskCompletionSource(), new TaskCompletionSource());
        await using Site site = await Site.Bare(
            app => app.UseRateLimiter().Run(_ =>
            {
                entered.TrySetResult();
                return leave.Task;
            }),
            builder => builder.Services.AddRateLimiter(options => options.UseSluicegateRefusals().GlobalLimiter = slots.AsGlobalLimiter(_ => "a")));
        Task<string> held = site.Statuses("/");
        await entered.Task;
        Assert.Contains("Too many requests are in progress.", await site.Text("/"));
        leave.SetResult();
        Assert.Equal("200", await held);
        await Assert.Eventually(() => Slots.IsFree(slots));
    }

    public static async Task PermitsAreCostAndNoneIsAQuestion(Store store)
    {
        using var limiter = new Limiter("api", "3/minute", store);
        using (RateLimiter idle = limiter.AsRateLimiter("a"))
        {
            Assert.True((await idle.AcquireAsync(0)).IsAcquired && (await idle.AcquireAsync(3)).IsAcquired);
            Assert.True(idle.IdleDuration is not null);
        }

        using RateLimiter again = limiter.AsRateLimiter("a");
        Assert.True(!(await again.AcquireAsync(0)).IsAcquired);
        using RateLimitLease refused = await again.AcquireAsync();
        Assert.Equal("[RETRY_AFTER, 00:01:00] [REASON_PHRASE, limited]", string.Join(' ', refused.GetAllMetadata()));
    }

    public static async Task PermitsFollowAnOverride(Store store)
    {
        using var limiter = new Limiter("api", "3/minute", store);
        using RateLimiter rate = limiter.AsRateLimiter("a");
        limiter.SetOverride(OverrideTarget.Key("a"), "50/s; 10/hour");
        Assert.True((await rate.AcquireAsync(10)).IsAcquired && !(await rate.AcquireAsync(0)).IsAcquired);
        Assert.Equal("[RETRY_AFTER, 01:00:00] [REASON_PHRASE, limited]", string.Join(' ', (await rate.AcquireAsync()).GetAllMetadata()));
        limiter.SetOverride(OverrideTarget.Key("a"), "0/minute");
        Assert.Equal("[REASON_PHRASE, too_large]", string.Join(' ', (await rate.AcquireAsync()).GetAllMetadata()));
        limiter.SetOverride(OverrideTarget.Key("a"), "unlimited");
        Assert.True((await rate.AcquireAsync(int.MaxValue)).IsAcquired && (await rate.AcquireAsync(0)).IsAcquired);
        limiter.Block("a", TimeSpan.FromMinutes(5));
        Assert.Equal("[RETRY_AFTER, 00:05:00] [REASON_PHRASE, blocked]", string.Join(' ', (await rate.AcquireAsync()).GetAllMetadata()));

        using var slots = new InFlightLimiter("slots", 1, store);
        using RateLimiter concurrency = slots.AsRateLimiter("a");
        slots.SetOverride(OverrideTarget.All, 2);
        using RateLimitLease first = await concurrency.AcquireAsync(), second = await concurrency.AcquireAsync(), third = await concurrency.AcquireAsync();
        Assert.Equal((true, true, false), (first.IsAcquired, second.IsAcquired, third.IsAcquired));
    }

    public static void AnAttemptTakesOnlyWhatIsFreeAtOnce(string url)
    {
        using var limiter = new Limiter("api", "1/hour queue=1", url);
        using RateLimiter rate = limiter.AsRateLimiter("a");
        Assert.Equal((true, false, true), (rate.AttemptAcquire().IsAcquired, rate.AttemptAcquire().IsAcquired, limiter.Peek("a").Allowed));

        using var slots = new InFlightLimiter("slots", 1, url);
        using RateLimiter concurrency = slots.AsRateLimiter("a");
        using RateLimitLease question = concurrency.AttemptAcquire(0);
        using (RateLimitLease held = concurrency.AttemptAcquire())
        {
            Assert.Equal((true, true, false), (question.IsAcquired, held.IsAcquired, concurrency.AttemptAcquire().IsAcquired));
        }

        Assert.True(Slots.IsFree(slots));
        Assert.Throws<ArgumentOutOfRangeException>("permitCount", () => concurrency.AttemptAcquire(2));
    }
}
