using System.Globalization;
using System.Net;
using System.Text;
using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>The key for an HTTP request's client.</summary>
public static class ClientKey
{
    /// <summary>
    /// The nearest address that isn't a trusted proxy's, such as <c>203.0.113.7</c>. IPv6 addresses are grouped by /56.
    /// </summary>
    /// <param name="peer">The connection's remote address.</param>
    /// <param name="forwardedFor">The <c>X-Forwarded-For</c> or the <c>Forwarded</c> header, whichever the proxies write.</param>
    /// <param name="trustedProxies">Addresses and networks, such as <c>10.0.0.0/8, ::1</c>, or the number of proxies. By default none is trusted.</param>
    /// <exception cref="ConfigException">The peer or a trusted proxy is not an address.</exception>
    public static string From(string peer, string? forwardedFor = null, string? trustedProxies = null)
    {
        byte[] address = Encoding.UTF8.GetBytes(peer ?? throw ConfigException.Null("the peer"));
        byte[] hops = Encoding.UTF8.GetBytes(forwardedFor ?? "");
        string? trusted = Setting.Optional("the trusted proxies", trustedProxies);
        Status.Check(
            Native.ClientKey(
                address, (nuint)address.Length, hops, (nuint)hops.Length, trusted, out nint key, out nint error),
            error);
        return NativeText.TakeString(key);
    }

    /// <inheritdoc cref="From(string, string?, string?)"/>
    public static string From(IPAddress peer, string? forwardedFor = null, string? trustedProxies = null) =>
        From(peer?.ToString()!, forwardedFor, trustedProxies);

    /// <inheritdoc cref="From(string, string?, string?)"/>
    public static string From(string peer, string? forwardedFor, int trustedProxies) =>
        From(peer, forwardedFor, trustedProxies.ToString(CultureInfo.InvariantCulture));

    /// <inheritdoc cref="From(string, string?, string?)"/>
    public static string From(IPAddress peer, string? forwardedFor, int trustedProxies) => From(peer?.ToString()!, forwardedFor, trustedProxies);
}
