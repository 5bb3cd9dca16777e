using System.Net.Http.Headers;
using System.Net.Http.Json;
using Sluicegate.Interop;

namespace Sluicegate.Http;

/// <summary>
/// Keeps an <see cref="HttpClient"/> within an API's limits. Each request waits for room. A 429, or a 503 with
/// <c>Retry-After</c>, pauses every worker on the store, and the request is sent again.
/// </summary>
public sealed class RateLimitHandler : DelegatingHandler
{
    private readonly ClientLimit[] _limits;
    private readonly OutboundOptions _options;

    /// <summary>Takes 1 to 16 limits, whose limiters stay yours to dispose. The rate limiters must be on one store.</summary>
    /// <exception cref="ConfigException">The limits or the options would fail every request.</exception>
    public RateLimitHandler(IEnumerable<ClientLimit> limits, RateLimitHandlerOptions? options = null)
    {
        _limits = [.. limits ?? throw ConfigException.Null("the limits")];
        _options = options?.ToNative() ?? default;
        _options.Check();

        // The position of the first limit with a key function stands for that key.
        string? KeyOf(ClientLimit limit) => limit.Key is null ? null : $"{Array.FindIndex(_limits, other => other.Key == limit.Key)}";
        Gate.Check([.. _limits.Select(limit => limit.ToPart(KeyOf(limit), 1))]);
    }

    /// <inheritdoc/>
    /// <exception cref="LimitExceededException">The request had no room within the time-out.</exception>
    protected override Task<HttpResponseMessage> SendAsync(HttpRequestMessage request, CancellationToken cancellationToken) =>
        SendInTurn(request, () => base.SendAsync(request, cancellationToken), cancellationToken);

    /// <inheritdoc cref="SendAsync"/>
    protected override HttpResponseMessage Send(HttpRequestMessage request, CancellationToken cancellationToken) =>
        SendInTurn(request, () => Task.FromResult(base.Send(request, cancellationToken)), cancellationToken).GetAwaiter().GetResult();

    private static void CopyHeaders(HttpHeaders from, HttpHeaders to)
    {
        foreach ((string name, HeaderStringValues values) in from.NonValidated)
        {
            to.TryAddWithoutValidation(name, values);
        }
    }

    private async Task<HttpResponseMessage> SendInTurn(
        HttpRequestMessage request, Func<Task<HttpResponseMessage>> send, CancellationToken cancellationToken)
    {
        ArgumentNullException.ThrowIfNull(request);
        cancellationToken.ThrowIfCancellationRequested();
        var parts = new List<Part>(_limits.Length);
        foreach (ClientLimit limit in _limits)
        {
            parts.Add(limit.ToPart(limit.Key?.Invoke(request), limit.Cost is null ? 1 : await limit.Cost(request).ConfigureAwait(false)));
        }

        bool canResend = request.Content is null or ByteArrayContent or ReadOnlyMemoryContent or JsonContent;
        WaiterHandle call = OutboundCall.Begin(_options, request.RequestUri?.Host ?? "", parts);
        HttpResponseMessage? response = null;
        try
        {
            do
            {
                response?.Dispose();
                ThrowIfRefused(await Waiter.FinishAsync(call, cancellationToken).ConfigureAwait(false));
                response = await send().ConfigureAwait(false);
            }
            while (await OutboundCall.RespondAsync(call, response, canResend).ConfigureAwait(false));

            bool isWhole = response.IsSuccessStatusCode && response.Content.Headers.ContentType?.MediaType != "text/event-stream";
            if (isWhole && Array.Exists(_limits, static limit => limit.Settle is not null))
            {
                await OutboundCall.SettleAsync(call, await RealCosts(response, cancellationToken).ConfigureAwait(false)).ConfigureAwait(false);
            }
            else if (Array.Exists(_limits, static limit => limit.IsInFlight))
            {
                var held = new StreamContent(new HeldStream(await response.Content.ReadAsStreamAsync(cancellationToken).ConfigureAwait(false), call));
                CopyHeaders(response.Content.Headers, held.Headers);
                response.Content = held;
                return response;
            }
        }
        catch
        {
            response?.Dispose();
            call.Dispose();
            throw;
        }

        await Waiter.Cancel(call).ConfigureAwait(false);
        return response;
    }

    private void ThrowIfRefused(NativeDecision decision)
    {
        if (decision.Allowed == 0)
        {
            (var reason, ClientLimit limit) = ((Reason)decision.Reason, _limits[decision.Index]);
            throw new LimitExceededException($"the request was not sent, because a limit refused it ({Gate.NameOf(reason)})")
            {
                Limiter = limit.Name,
                Reason = reason,
                RetryAfter = limit.IsInFlight || decision.RetryAfter < 0 ? null : Microseconds.ToTimeSpan(decision.RetryAfter),
            };
        }
    }

    /// <summary>Each function gets a response of its own, since reading a body as a stream uses it up.</summary>
    private async Task<long[]> RealCosts(HttpResponseMessage response, CancellationToken cancellationToken)
    {
        byte[] body = await response.Content.ReadAsByteArrayAsync(cancellationToken).ConfigureAwait(false);
        long[] costs = new long[_limits.Length];
        for (int i = 0; i < costs.Length; i++)
        {
            using var copy = new HttpResponseMessage(response.StatusCode) { RequestMessage = response.RequestMessage, Content = new ByteArrayContent(body) };
            CopyHeaders(response.Headers, copy.Headers);
            CopyHeaders(response.Content.Headers, copy.Content.Headers);
            costs[i] = (_limits[i].Settle is { } settle ? await settle(copy).ConfigureAwait(false) : null) ?? -1;
        }

        return costs;
    }
}
