using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using System.Text;

namespace Sluicegate.Interop;

/// <summary>All that middleware does with a request, apart from the framework.</summary>
[SuppressMessage("Design", "CA1001", Justification = "A gate is only settings, and goes when it is collected.")]
internal sealed class Gate
{
    private readonly GateHandle _handle;

    /// <summary>Null is each setting's default.</summary>
    public Gate(string? trustedProxies = null, string? count = null, string? headers = null, string? message = null)
    {
        string?[] settings = [Setting.Optional("the trusted proxies", trustedProxies), count, headers, Setting.Optional("the message", message)];
        nint[] texts = Array.ConvertAll(settings, Marshal.StringToCoTaskMemUTF8);
        try
        {
            var options = new NativeGateOptions { TrustedProxies = texts[0], Count = texts[1], Headers = texts[2], Message = texts[3] };
            Status.Check(Native.GateNew(options, out _handle, out nint error), error);
        }
        finally
        {
            Array.ForEach(texts, Marshal.FreeCoTaskMem);
        }
    }

    public unsafe delegate T Use<T>(NativeRequest* request);

    /// <summary>A reason's name in every language, such as <c>too_large</c>.</summary>
    public static string NameOf(Reason reason) => Marshal.PtrToStringUTF8(Native.ReasonName((uint)reason))!;

    /// <summary>Whether an OPTIONS request with these lines of <c>Name: value</c> is a CORS preflight.</summary>
    public static bool IsPreflight(string headers)
    {
        byte[] bytes = Encoding.UTF8.GetBytes(headers);
        Status.Check(Native.RequestIsPreflight(bytes, (nuint)bytes.Length, out uint isPreflight, out nint error), error);
        return isPreflight != 0;
    }

    /// <summary>Throws for limits that would fail every request. A limit whose limiter is chosen for each request has none.</summary>
    public static unsafe void Check(List<Part> limits) =>
        Send(new RequestInfo(limits), static request =>
        {
            Status.Check(Native.PartsCheck(request->Parts, request->Count, out nint error), error);
            return true;
        });

    /// <summary>On a remote store this waits for the network.</summary>
    public unsafe Admission Admit(RequestInfo info) => Send(info, request =>
    {
        var decision = new NativeDecision();
        var admission = new NativeAdmission { Decision = &decision };
        nint error = 0;
        Status.Check(Native.GateAdmit(_handle.DangerousGetHandle(), request, &admission, &error), error);
        GC.KeepAlive(_handle);
        return new Admission(admission);
    });

    /// <summary>It takes no token: the store's time-out bounds it, and its answer may hold slots.</summary>
    public async ValueTask<Admission> AdmitAsync(RequestInfo info) =>
        info.IsRemote ? (await Start(info).ConfigureAwait(false)).Checked().Admission : Admit(info);

    /// <summary>The request goes to the library in one unmanaged block, with its texts behind its parts.</summary>
    public static unsafe T Send<T>(RequestInfo info, Use<T> use)
    {
        List<Part> parts = info.Parts;
        (string? peer, string? forwardedFor, string? forwarded, string? client) = info.Addresses;
        int room = checked(Room(peer) + Room(forwardedFor) + Room(forwarded) + Room(client) + Room(info.Route) + Room(info.Applied)
            + parts.Sum(static part => part.Key?.Room ?? 0));
        var block = (NativePart*)NativeMemory.Alloc((nuint)((parts.Count * sizeof(NativePart)) + (long)room));
        byte* next = (byte*)(block + parts.Count);
        try
        {
            for (int i = 0; i < parts.Count; i++)
            {
                Part part = parts[i];
                (nint key, nuint keyLength) = part.Key is Key some && some.TryWrite(new Span<byte>(next, room), out int length) ? Take(length) : default;
                nint limiter = part.Limiter?.DangerousGetHandle() ?? 0;
                block[i] = new NativePart { PerRoute = part.PerRoute ? 1u : 0u, Limiter = limiter, Key = key, KeyLength = keyLength, Cost = part.Cost };
            }

            var request = new NativeRequest { Parts = block, Count = (nuint)parts.Count };
            (request.Peer, request.PeerLength) = Write(peer);
            (request.ForwardedFor, request.ForwardedForLength) = Write(forwardedFor);
            (request.Forwarded, request.ForwardedLength) = Write(forwarded);
            (request.Client, request.ClientLength) = Write(client);
            (request.Route, request.RouteLength) = Write(info.Route);
            (request.Applied, request.AppliedLength) = info.Applied is null ? default : Write(info.Applied);
            return use(&request);
        }
        finally
        {
            NativeMemory.Free(block);

            // The block held bare handles, which a finalizer must not close during the call.
            GC.KeepAlive(parts);
        }

        static int Room(string? text) => Encoding.UTF8.GetByteCount(text.AsSpan());

        (nint, nuint) Write(string? text) => Take(Encoding.UTF8.GetBytes(text, new Span<byte>(next, room)));

        (nint, nuint) Take(int length)
        {
            (nint, nuint) taken = ((nint)next, (nuint)length);
            next += length;
            room -= length;
            return taken;
        }
    }

    private unsafe Task<Reply> Start(RequestInfo info) => Send(info, request =>
    {
        Task<Reply> reply = AsyncCall.Start(new NativeCall { Operation = (uint)Operation.Admit, Handle = _handle.DangerousGetHandle(), Request = request });
        GC.KeepAlive(_handle);
        return reply;
    });
}
