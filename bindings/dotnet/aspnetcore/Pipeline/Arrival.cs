using System.Net;
using Microsoft.Extensions.Primitives;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Where a request came from, before <c>UseForwardedHeaders</c> overwrites its peer and takes hops off its header.</summary>
internal sealed record Arrival(IPAddress? Peer, StringValues Hops, ProxySetting Setting)
{
    public static void Note(HttpContext context, ProxySetting setting)
    {
        if (!context.Request.Headers.TryGetValue(setting.Header, out StringValues hops))
        {
            return;
        }

        // To the framework, a quote that the client leaves open swallows the proxies' hops: ::1%", 203.0.113.7 is ::1.
        if (hops.ToString().Contains('"', StringComparison.Ordinal))
        {
            context.Request.Headers[setting.Header] = hops = hops.ToString().Replace("\"", "", StringComparison.Ordinal);
        }

        context.Features.Set(new Arrival(context.Connection.RemoteIpAddress, hops, setting));
    }

    public static Addresses AddressesOf(HttpContext context)
    {
        (IPAddress? address, IHeaderDictionary headers) = (context.Connection.RemoteIpAddress, context.Request.Headers);

        // By reference, because a client can forge an address that equals its proxy's.
        return context.Features.Get<Arrival>() is (var peer, var hops, var setting) && !ReferenceEquals(address, peer) && headers[setting.Header] != hops
            ? new(peer?.ToString(), hops, headers["Forwarded"], setting.TrustsEveryone ? Addresses.TrustsEveryone : address?.ToString())
            : new(address?.ToString(), headers[ProxySetting.UsualHeader], headers["Forwarded"]);
    }
}
