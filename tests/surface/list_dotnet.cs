// Lists what other assemblies can reach in Sluicegate and Sluicegate.AspNetCore, by reflection.

using System.Globalization;
using System.Reflection;
using System.Runtime.CompilerServices;

const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance
    | BindingFlags.Static | BindingFlags.DeclaredOnly;
var nullability = new NullabilityInfoContext();

foreach (var name in new[] { "Sluicegate", "Sluicegate.AspNetCore" })
{
    var assembly = Assembly.LoadFrom(Path.Combine(AppContext.BaseDirectory, $"{name}.dll"));
    foreach (var type in assembly.GetExportedTypes())
    {
        foreach (var line in Describe(type))
        {
            Console.WriteLine($"[{name}] {type.FullName}{line}");
        }
    }
}

IEnumerable<string> Describe(Type type)
{
    yield return ": " + type switch
    {
        { IsEnum: true } => $"enum of {Enum.GetUnderlyingType(type).Name}",
        { IsInterface: true } => "interface",
        { IsValueType: true } => Mark(Has<IsReadOnlyAttribute>(type), "readonly") + Mark(type.IsByRefLike, "ref") + "struct",
        { IsAbstract: true, IsSealed: true } => "static class",
        _ => $"{Mark(type.IsAbstract, "abstract")}{Mark(type.IsSealed, "sealed")}class, base {Name(type.BaseType!)}",
    };
    // A base type's interfaces change with the runtime.
    foreach (var each in type.GetInterfaces().Except(type.BaseType?.GetInterfaces() ?? []))
    {
        yield return $": implements {Name(each)}";
    }
    if (type.GetCustomAttribute<AttributeUsageAttribute>(false) is { } usage)
    {
        yield return $": on {usage.ValidOn}; multiple {usage.AllowMultiple}; inherited {usage.Inherited}";
    }
    foreach (var line in type.GetMembers(Declared).Select(Member).OfType<string>())
    {
        yield return $".{line}";
    }
}

string? Member(MemberInfo member) => member switch
{
    FieldInfo { IsPublic: true, IsLiteral: true } field =>
        $"{field.Name} = {Literal(field.GetRawConstantValue())}: const {Name(field.FieldType)}",
    FieldInfo { IsSpecialName: false } field when field.IsPublic || field.IsFamily =>
        $"{field.Name}: {Mark(field.IsStatic, "static")}{Mark(field.IsInitOnly, "readonly")}{Name(field.FieldType, nullability.Create(field))}",
    PropertyInfo property when property.GetAccessors(true).Any(IsReachable) =>
        $"{property.Name}{Parameters(property.GetIndexParameters(), "")}: {Mark(Has<RequiredMemberAttribute>(property), "required")}"
        + $"{Name(property.PropertyType, nullability.Create(property))} {{ {string.Concat(property.GetAccessors(true).Where(IsReachable).Select(Accessor).Order())}}}",
    ConstructorInfo made when IsReachable(made) => $"{Modifiers(made)}new{Parameters(made.GetParameters(), "()")}",
    MethodInfo method when IsReachable(method) && !method.Name.StartsWith("get_") && !method.Name.StartsWith("set_") =>
        $"{method.Name}{Generics(method.GetGenericArguments().Select(Constrained))}{Parameters(method.GetParameters(), "()")}: "
        + $"{Modifiers(method)}{Name(method.ReturnType, nullability.Create(method.ReturnParameter))}",
    _ => null,
};

string Parameters(ParameterInfo[] parameters, string none) =>
    parameters.Length == 0 ? none : $"({string.Join(", ", parameters.Select(Parameter))})";

string Parameter(ParameterInfo each) =>
    Mark(each.Position == 0 && Has<ExtensionAttribute>(each.Member), "this")
    + Mark(Has<ParamArrayAttribute>(each), "params")
    + Mark(each.ParameterType.IsByRef, each.IsOut ? "out" : each.IsIn ? "in" : "ref")
    + $"{Name(each.ParameterType, nullability.Create(each))} {each.Name}"
    + (each.HasDefaultValue ? $" = {Literal(each.RawDefaultValue)}" : "");

static string Name(Type type, NullabilityInfo? info = null)
{
    if (Nullable.GetUnderlyingType(type) is { } value)
    {
        return $"{Name(value)}?";
    }
    var isNullable = !type.IsValueType && !type.IsGenericParameter && info?.ReadState == NullabilityState.Nullable;
    var arguments = type.GenericTypeArguments.Select((each, at) => Name(each, info?.GenericTypeArguments.ElementAtOrDefault(at)));
    return type.IsByRef
        ? Name(type.GetElementType()!, info)
        : (type.IsArray ? $"{Name(type.GetElementType()!, info?.ElementType)}[]" : type.Name.Split('`')[0] + Generics(arguments))
            + (isNullable ? "?" : "");
}

static string Constrained(Type parameter) =>
    string.Join(" : ", [parameter.Name, .. parameter.GetGenericParameterConstraints().Select(each => Name(each))])
    + (parameter.GenericParameterAttributes == 0 ? "" : $" : {parameter.GenericParameterAttributes}");

static string Generics(IEnumerable<string> arguments) => arguments.Any() ? $"<{string.Join(", ", arguments)}>" : "";

static string Accessor(MethodInfo method) => Modifiers(method)
    + (method.ReturnParameter.GetRequiredCustomModifiers().Contains(typeof(IsExternalInit)) ? "init" : method.Name[..3]) + "; ";

static string Modifiers(MethodBase method) => Mark(!method.IsPublic, "protected") + Mark(method.IsStatic, "static")
    + Mark(method.IsVirtual && !method.IsFinal && !method.DeclaringType!.IsSealed, method.IsAbstract ? "abstract" : "virtual");

static bool IsReachable(MethodBase method) =>
    method.IsPublic || ((method.IsFamily || method.IsFamilyOrAssembly) && !method.DeclaringType!.IsSealed);

static string Literal(object? value) =>
    value is string text ? $"\"{text}\"" : Convert.ToString(value ?? "default", CultureInfo.InvariantCulture)!;

static bool Has<T>(ICustomAttributeProvider item) => item.IsDefined(typeof(T), false);

static string Mark(bool applies, string word) => applies ? $"{word} " : "";
