using System.ComponentModel;
using System.Globalization;

namespace Sluicegate.AspNetCore;

/// <summary>Up to 16 limits. A request is admitted only if all admit it, and is otherwise charged to none.</summary>
[TypeConverter(typeof(FromRules))]
public sealed class RequestPolicy : PolicySettings
{
    /// <summary>Makes a policy with no limits yet.</summary>
    public RequestPolicy() { }

    /// <summary>Makes a policy with these <see cref="Rules"/>.</summary>
    public RequestPolicy(string rules) => Rules = rules ?? throw ConfigException.Null("the rule text");

    /// <summary>Makes a policy whose first limit is that limiter's.</summary>
    public RequestPolicy(AnyLimiter limiter) => Limits.Add(new() { Limiter = limiter ?? throw ConfigException.Null("the limiter") });

    /// <summary>Short for a first limit that has only this rule text.</summary>
    public string? Rules { get; set; }

    /// <summary>The limits. The rate limiters among them must be on one store.</summary>
    public IList<RequestLimit> Limits { get; } = [];

    /// <summary>Lets configuration give a policy as its rule text.</summary>
    private sealed class FromRules : TypeConverter
    {
        public override bool CanConvertFrom(ITypeDescriptorContext? context, Type sourceType) => sourceType == typeof(string);

        public override object ConvertFrom(ITypeDescriptorContext? context, CultureInfo? culture, object value) =>
            new RequestPolicy((string)value);
    }
}
