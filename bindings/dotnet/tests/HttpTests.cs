using System.Net;

namespace Sluicegate.Tests;

internal static class HttpTests
{
    public static void HeadersComeInEachStyle(Store store)
    {
        const string Ietf = "[RateLimit-Policy, \"a: b\";q=1;w=60][RateLimit, \"a: b\";r=0;t=60]";
        const string Legacy = "[X-RateLimit-Limit, 1][X-RateLimit-Remaining, 0][X-RateLimit-Reset, 1800000060]";
        using var limiter = new Limiter("a: b", "1/minute", store);
        store.SetTime(1_800_000_000_000_000);
        Decision allowed = limiter.Consume("a");
        Assert.Equal(Ietf, string.Concat(allowed.Headers()));
        Assert.Equal(Legacy, string.Concat(allowed.Headers(HeaderStyle.Legacy)));
        Assert.Equal($"{Ietf}{Legacy}[Retry-After, 60]", string.Concat(limiter.Consume("a").Headers(HeaderStyle.Both)));
        Assert.Throws<ConfigException>("header style", () => allowed.Headers((HeaderStyle)9));
    }

    public static async Task HeadersSayWhenMoreQuotaComes(Store store, Api api)
    {
        using var limiter = new Limiter("burst", "1/s burst=600", store);
        Assert.Equal("\"burst\";r=0;t=1", (await api.Consume(limiter, "a", 600)).Headers()[1].Value);
    }

    public static void HeadersAreThoseOfTheDecidingItem(Store store)
    {
        using var unlimited = new Limiter("free", "unlimited", store);
        using var narrow = new Limiter("narrow", "1/hour", store);
        Assert.Contains("narrow", Limiter.ConsumeAll([new(unlimited, "a"), new(narrow, "a")]).Headers()[0].Value);
        Assert.Equal(0, unlimited.Consume("a").Headers().Count);
    }

    public static void ADefaultDecisionIsARefusalWithoutHeaders()
    {
        Assert.True(!default(Decision).Allowed);
        Assert.Throws<InvalidOperationException>("default decision", () => default(Decision).Headers());
    }

    public static void TheClientKeyIsTheNearestUntrustedAddress()
    {
        Assert.Equal("10.0.0.5", ClientKey.From("10.0.0.5:443", "203.0.113.7"));
        Assert.Equal("203.0.113.7", ClientKey.From("10.0.0.5", "198.51.100.1, 203.0.113.7, 10.0.0.6", "10.0.0.0/8"));
        Assert.Equal("10.0.0.5", ClientKey.From("10.0.0.5", "203.0.113.7\0\ud800", "10.0.0.0/8"));
        Assert.Equal("203.0.113.7", ClientKey.From(IPAddress.Parse("::ffff:203.0.113.7")));
        Assert.Equal("203.0.113.7", ClientKey.From(IPAddress.Loopback, "for=198.51.100.1, for=203.0.113.7, for=192.0.2.1", 2));
        Assert.Equal("2001:db8:0:100::/56", ClientKey.From(IPAddress.Parse("2001:db8:0:1ff::1")));
    }

    public static void ABadPeerOrProxyIsNamed()
    {
        Assert.Throws<ConfigException>("the peer must not be null", () => ClientKey.From((IPAddress)null!));
        Assert.Throws<ConfigException>("not an IP address", () => ClientKey.From(""));
        Assert.Throws<ConfigException>("everyone", () => ClientKey.From("10.0.0.5", null, "everyone"));
    }
}
