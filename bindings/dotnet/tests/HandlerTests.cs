using System.Globalization;
using System.Net;
using System.Net.Http.Json;
using Sluicegate.Http;

namespace Sluicegate.Tests;

internal static class HandlerTests
{
    private const string Host = "127.0.0.1";

    public static async Task ARefusalPausesAndIsRetriedIfTheBodyCanBeSentAgain(Store store)
    {
        await using Site site = await Provider(429, 503, 200, 429);
        using var api = new Limiter("api", "100/hour", store);
        using HttpClient client = Client(site, [api]);
        long start = api.Peek(Host).At;
        using var text = new StringContent("hello");
        using HttpResponseMessage served = await client.PostAsync(site.Address, text);
        Assert.Equal(("5", 3, 14_000_000), (await served.Content.ReadAsStringAsync(), api.Usage(Host)[0].Used, api.Peek(Host).At - start));

        using var request = new HttpRequestMessage(HttpMethod.Post, site.Address) { Content = new StreamContent(new MemoryStream([1])) };
        using HttpResponseMessage refused = client.Send(request);
        Assert.Equal((HttpStatusCode.TooManyRequests, Reason.Blocked), (refused.StatusCode, api.Peek(Host).Reason));
    }

    public static async Task ACostIsEstimatedAndThenSettled(Store store)
    {
        await using Site site = await Provider(200, 400);
        using var tokens = new Limiter("tokens", "1000/hour", store);
        var limit = new ClientLimit(tokens)
        {
            Cost = async request => 20 * (await request.Content!.ReadAsStringAsync()).Length,
            Settle = async response => await response.Content.ReadFromJsonAsync<long>(),
        };
        using HttpClient client = Client(site, [limit]);
        foreach (long expected in (long[])[5, 105])
        {
            using var text = new StringContent("hello");
            using HttpResponseMessage response = await client.PostAsync(site.Address, text);
            Assert.Equal((5, expected), (await response.Content.ReadFromJsonAsync<long>(), tokens.Usage(Host)[0].Used));
        }
    }

    public static async Task ASlotIsHeldUntilTheBodyHasEnded(string url)
    {
        await using Site site = await Provider();
        using var slots = new InFlightLimiter("slots", 1, url);
        using HttpClient impatient = Client(site, [slots], new() { Timeout = TimeSpan.Zero }), patient = Client(site, [slots]);
        using HttpResponseMessage first = await patient.GetAsync(site.Address, HttpCompletionOption.ResponseHeadersRead);
        await Assert.ThrowsAsync<LimitExceededException>("limited", () => impatient.GetStringAsync(site.Address));
        using var source = new CancellationTokenSource(50);
        await Assert.ThrowsAsync<OperationCanceledException>("", () => patient.GetStringAsync(site.Address, source.Token));

        Task<string> second = patient.GetStringAsync(site.Address);
        Assert.Equal(("0", "0"), (await first.Content.ReadAsStringAsync(), await second));
    }

    public static async Task AnExceptionNamesTheLimiterThatRefused(string url)
    {
        await using Site site = await Provider();
        using Limiter open = new("open", "9/hour", url), closed = new("closed", "0/hour", open.Store);
        using var slots = new InFlightLimiter("slots", 0, url);
        foreach ((string name, ClientLimit limit) in new (string, ClientLimit)[] { ("closed", closed), ("slots", slots) })
        {
            using HttpClient client = Client(site, [open, limit]);
            Task sent = client.GetStringAsync(site.Address);
            await sent.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            Assert.Equal(name, (sent.Exception?.InnerException as LimitExceededException)?.Limiter);
        }
    }

    public static void ABadOptionIsRefusedAtSetUp()
    {
        using var api = new Limiter("api", "1/s", "memory://");
        Assert.Throws<ConfigException>("retries", () => new RateLimitHandler([api], new() { Retries = -1 }).Dispose());
        Assert.Throws<ConfigException>("1 to 16", () => new RateLimitHandler([]).Dispose());
    }

    /// <summary>Answers with these statuses and then 200, and with the length of the request's body.</summary>
    private static Task<Site> Provider(params int[] statuses)
    {
        var left = new Queue<int>(statuses);
        return Site.Bare(app => app.Run(context =>
        {
            context.Response.StatusCode = left.TryDequeue(out int status) ? status : 200;
            context.Response.Headers.RetryAfter = "7";
            return context.Response.WriteAsync((context.Request.ContentLength ?? 0).ToString(CultureInfo.InvariantCulture));
        }));
    }

    [System.Diagnostics.CodeAnalysis.SuppressMessage("Reliability", "CA2000", Justification = "The client disposes its handlers.")]
    private static HttpClient Client(Site site, ClientLimit[] limits, RateLimitHandlerOptions? options = null) =>
        new(new RateLimitHandler(limits, options) { InnerHandler = new SocketsHttpHandler { UseProxy = false } }) { BaseAddress = site.Address };
}
