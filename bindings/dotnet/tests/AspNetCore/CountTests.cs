using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class CountTests
{
    public static async Task AFunctionIsAskedOnceAndAnExceptionCounts()
    {
        using var limiter = new Limiter("form", "9/hour", "memory://");
        int calls = 0;
        async ValueTask<bool> Counts(HttpContext context)
        {
            await Task.Yield();
            calls++;
            return bool.Parse(context.Request.Query["counts"]!);
        }

        await using Site site = await Site.Limited(
            app =>
            {
                app.MapGet("/", () => "page");
                app.MapGet("/fail", string () => throw new FormatException());
            },
            options => (options.Count, options.Global) = (CountedResponses.Successful, new(limiter) { CountIfAsync = Counts }));
        foreach (var (request, status, left) in new[]
        {
            ("/?counts=false", "200", 9), ("/?counts=true", "200", 8), ("/?counts=bad", "200", 7), ("/fail?counts=false", "500", 6),
        })
        {
            Assert.Equal((status, left), (await site.Statuses(request), limiter.Peek("127.0.0.1", 0).Remaining));
        }

        Assert.Equal(3, calls);
    }

    public static async Task A429IsAFailureOnlyIfItIsMarked()
    {
        using var limiter = new Limiter("form", "9/hour", "memory://");
        await using Site site = await Site.Limited(
            app =>
            {
                app.MapGet("/refused", () => "").RequireSluicegate(0);
                app.MapGet("/marked", (HttpContext context) =>
                {
                    context.MarkFailed();
                    return Results.StatusCode(429);
                });
            },
            options => options.Global = new(limiter) { Count = CountedResponses.Failed });
        Assert.Equal(("429", 9), (await site.Statuses("/refused"), limiter.Peek("127.0.0.1", 0).Remaining));
        Assert.Equal(("429", 8), (await site.Statuses("/marked"), limiter.Peek("127.0.0.1", 0).Remaining));
    }

    public static async Task AMarkHoldsForEveryPolicyAndBeatsAFunction()
    {
        using Limiter outer = new("outer", "9/hour", "memory://"), inner = new("inner", "9/hour", "memory://");
        await using Site site = await Site.Limited(
            app =>
            {
                app.MapGet("/failed", (HttpContext context) => context.MarkFailed()).RequireSluicegate(new RequestPolicy(inner) { CountIf = _ => false });
                app.MapGet("/passed", (HttpContext context) => context.MarkSucceeded()).RequireSluicegate(new RequestPolicy(inner) { CountIf = _ => true });
            },
            options => options.Global = new(outer) { Count = CountedResponses.Failed });
        foreach (string request in new[] { "/failed", "/passed" })
        {
            Assert.Equal(("200", 8, 8), (await site.Statuses(request), outer.Peek("127.0.0.1", 0).Remaining, inner.Peek("127.0.0.1", 0).Remaining));
        }

        new DefaultHttpContext().MarkFailed();
    }
}
