using System.Text;

namespace Sluicegate.Interop;

/// <summary>An HTTP client's options, in the library's units. Null is each one's default.</summary>
internal readonly record struct OutboundOptions(long? Retries, long? MaxPause, long? Timeout, long? Margin, int Priority)
{
    public unsafe delegate T Use<T>(NativeOutboundOptions options);

    public unsafe T Send<T>(Use<T> use)
    {
        (long retries, long maxPause, long timeout, long margin) = (Retries ?? 0, MaxPause ?? 0, Timeout ?? 0, Margin ?? 0);
        return use(new NativeOutboundOptions
        {
            Retries = Retries is null ? null : &retries,
            MaxPause = MaxPause is null ? null : &maxPause,
            Timeout = Timeout is null ? null : &timeout,
            Margin = Margin is null ? null : &margin,
            Priority = Priority,
        });
    }

    /// <summary>Throws for options that would fail every request.</summary>
    public void Check() => Send(static options =>
    {
        Status.Check(Native.OutboundCheck(options, out nint error), error);
        return true;
    });
}

/// <summary>The calls about one request to a provider, whose handle is a waiter's.</summary>
internal static class OutboundCall
{
    public static unsafe WaiterHandle Begin(OutboundOptions options, string host, List<Part> parts) =>
        Gate.Send(new RequestInfo(parts, new Addresses(Peer: host)), request =>
        {
            NativeRequest fields = *request;
            return options.Send(native =>
            {
                var name = new ReadOnlySpan<byte>((void*)fields.Peer, (int)fields.PeerLength);
                Status.Check(Native.OutboundBegin(native, name, fields.PeerLength, fields.Parts, fields.Count, out WaiterHandle call, out nint error), error);
                return call;
            });
        });

    /// <summary>Gives whether the request is to be sent again.</summary>
    public static async Task<bool> RespondAsync(WaiterHandle call, HttpResponseMessage response, bool canResend)
    {
        IEnumerable<string> lines = response.Headers.NonValidated.Select(static header => $"{header.Key}: {header.Value}\n");
        Task<Reply> reply = StartResponding(call, (int)response.StatusCode, Encoding.UTF8.GetBytes(string.Concat(lines)), canResend);
        return (await reply.ConfigureAwait(false)).Checked().Number != 0;
    }

    /// <summary>There is a cost for each part, and -1 leaves the estimate.</summary>
    public static async Task SettleAsync(WaiterHandle call, long[] costs) => (await StartSettling(call, costs).ConfigureAwait(false)).Checked();

    private static unsafe Task<Reply> StartResponding(WaiterHandle call, int status, byte[] headers, bool canResend)
    {
        fixed (byte* text = headers)
        {
            return AsyncCall.Start(new NativeCall
            {
                Operation = (uint)Operation.Respond,
                Handle = call.DangerousGetHandle(),
                Status = (uint)status,
                Headers = (nint)text,
                HeadersLength = (nuint)headers.Length,
                CanResend = canResend ? 1u : 0u,
            });
        }
    }

    private static unsafe Task<Reply> StartSettling(WaiterHandle call, long[] costs)
    {
        fixed (long* first = costs)
        {
            return AsyncCall.Start(
                new NativeCall { Operation = (uint)Operation.SettleCosts, Handle = call.DangerousGetHandle(), Costs = first, Count = (nuint)costs.Length });
        }
    }
}
