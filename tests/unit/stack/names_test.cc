#include <gtest/gtest.h>

#include <string>

#include "agent/stack/defined_name.h"
#include "agent/stack/function_name.h"
#include "agent/stack/memory_map.h"
#include "agent/stack/origin.h"
#include "agent/stack/script_lexer.h"
#include "agent/stack/script_outline.h"

namespace loopwatch::stack {
namespace {

TEST(FunctionName, KeepsOnlyTheQualifiedName) {
  for (const auto& [symbol, name] : {
           std::pair{"main", "main"},
           {"parse.constprop.0.cold", "parse"},
           {"_ZN3app6Ledger5CloseEi", "app::Ledger::Close"},
           {"_ZN3app6LedgerD2Ev", "app::Ledger::~Ledger"},
           {"_ZN12_GLOBAL__N_14WorkEv.isra.0", "Work"},
           {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
           {"_Z3MaxIiET_S0_S0_", "Max"},
           {"_ZZ4mainENKUlvE_clEv", "main::{lambda}"},
           {"_ZNK3app5MoneyltERKS0_", "app::Money::operator<"},
           {"_Znwm", "operator new"},
           {"_Z4NameB5cxx11v", "Name"},
           {"_Z5ServePZ5ServevE15_Z5Servev.Frame.actor", "Serve"},
           {"_ZN3app5serve17h0123456789abcdefE", "app::serve"},
       }) {
    EXPECT_EQ(NameOfSymbol(symbol), name) << symbol;
  }
}

TEST(FunctionName, SurvivesASymbolTooLongToDemangle) {
  EXPECT_EQ(NameOfSymbol("_ZN3app5VisitI" + std::string(3000, 'P')), "app::Visit");
}

Origin OriginIn(std::string_view module, std::string_view function, std::string_view file = "") {
  const bool is_program = module.find(".so") == std::string::npos;
  const auto links = [&](std::string_view symbol) { return symbol == function; };
  return OriginOfNative({.module = KindOfModule(module, is_program, links),
                         .function = function,
                         .file = file,
                         .has_lines = !file.empty()});
}

TEST(Origin, OfNativeCode) {
  EXPECT_EQ(OriginIn("/usr/bin/redis-server", "keysCommand"), Origin::kApplication);
  EXPECT_EQ(OriginIn("/app/libshop.so.1", "Pay", "/src/pay.cc"), Origin::kApplication);
  EXPECT_EQ(OriginIn("/app/shop", "std::sort", "/usr/include/c++/12/bits/algo.h"),
            Origin::kLibrary);
  EXPECT_EQ(OriginIn("/app/shop", "std::sort"), Origin::kLibrary);
  EXPECT_EQ(OriginIn("/app/shop", "Parse", "/src/build/_deps/json/json.h"), Origin::kLibrary);
  EXPECT_EQ(OriginIn("/usr/lib/x86_64-linux-gnu/libz.so.1", "deflate"), Origin::kLibrary);
  EXPECT_EQ(OriginIn("/usr/lib/x86_64-linux-gnu/libc.so.6", "poll"), Origin::kRuntime);
  EXPECT_EQ(OriginIn("/usr/lib/libevent_core-2.1.so.7", "event_add"), Origin::kRuntime);
  EXPECT_EQ(OriginIn("/app/libeventbus.so", "Publish"), Origin::kApplication);
  EXPECT_EQ(OriginIn("/usr/bin/python3.11", "Py_BytesMain"), Origin::kRuntime);
  EXPECT_EQ(OriginIn("/opt/jdk/lib/server/libjvm.so", "JVM_Sleep"), Origin::kRuntime);
  EXPECT_EQ(OriginIn("/usr/bin/node-22", "_ZN4node5StartEiPPc"), Origin::kRuntime);
  EXPECT_EQ(OriginIn("/opt/jdk/bin/java", "JLI_Launch"), Origin::kRuntime);
  EXPECT_EQ(OriginIn("/app/editor", "Py_BytesMain"), Origin::kApplication);
  for (const char* namesake : {"/app/node", "/app/node2", "/app/java", "/app/python"}) {
    EXPECT_EQ(OriginIn(namesake, "Mine"), Origin::kApplication) << namesake;
  }
}

TEST(Origin, OfScripts) {
  EXPECT_EQ(OriginOfScript("/app/my_node_modules/a.js"), Origin::kApplication);
  EXPECT_EQ(OriginOfScript("/app/node_modules/a/a.js"), Origin::kLibrary);
  EXPECT_EQ(OriginOfScript("webpack://shop/webpack/bootstrap"), Origin::kLibrary);
  EXPECT_EQ(OriginOfScript("node:internal/fs"), Origin::kRuntime);
}

TEST(Mappings, KeepSpacesInPathsAndSkipNonsense) {
  const auto mappings = ParseMappings(
      "1000-2000 r-xp 00003000 08:01 42     /my app/a.so (deleted)\n"
      "nonsense\n"
      "3000-4000 rw-p 00000000 00:00 0 \n");
  ASSERT_EQ(mappings.size(), 2);
  EXPECT_EQ(mappings[0].path, "/my app/a.so");
  EXPECT_TRUE(mappings[0].deleted && mappings[0].executable);
  EXPECT_EQ(FindMapping(mappings, 0x1fff), mappings.data());
  EXPECT_EQ(FindMapping(mappings, 0x2000), nullptr);
}

// `@` marks the name that is expected, if any, and `HERE` the running code.
void ExpectNameFound(std::string script, std::string_view name = "t") {
  SCOPED_TRACE(script);
  std::optional<TextPosition> expected;
  if (const std::size_t mark = script.find('@'); mark != std::string::npos) {
    expected = PositionCounter(script.erase(mark, 1)).AdvanceTo(mark);
  }
  const TextPosition inside = PositionCounter(script).AdvanceTo(script.find("HERE"));
  EXPECT_EQ(ScriptOutline(script).FindName(name, inside), expected);
}

TEST(ScriptOutline, FindsEachFormOfDefinition) {
  for (const char* script :
       {"function @t(){HERE}", "async function*@t(a={}){HERE}", "var a=1,@t=function(){HERE}",
        "@t=async function*(){HERE}", "const @t=(a,b)=>{HERE}", "let @t=async a=>f(a,HERE),u",
        "x={@t:()=>HERE}", "x={get @t(){HERE}}", "class @t extends f(a){constructor(){HERE}}",
        "var @t=class{constructor(){HERE}}", "#!/bin/node '\nfunction @t(){HERE}"}) {
    ExpectNameFound(script);
  }
}

TEST(ScriptOutline, TellsApartFunctionsThatShareAMinifiedName) {
  for (const char* script : {"function @t(){function t(){}HERE}", "function @t(){let t=()=>1;HERE}",
                             "function @t(){let t=f(HERE)}", "function t(){function @t(){HERE}}",
                             "function t(){}HERE", "t=()=>1,u=()=>HERE", "t();{HERE}"}) {
    ExpectNameFound(script);
  }
}

TEST(ScriptOutline, IgnoresBracketsInLiteralsAndComments) {
  for (const char* body : {"'}\\'}'", "\"}\"", "`}${{a:`}`}}}`", "x=/[/}]\\/}/g", "/*}*/", "//}\n",
                           "a=(b)/2,c={d:1/3}", "if(a)/}/.test(b)", "return/}/", "f({a:i++/2})"}) {
    ExpectNameFound(std::string("function @t(){") + body + ";HERE}");
    ExpectNameFound(std::string("function t(){") + body + "}HERE");
  }
}

TEST(ScriptOutline, FindsTheStartOfANamelessFunction) {
  for (const char* script : {"!@function(){if(a){HERE}}()", "(@async(a,b)=>{f(c=>c),HERE})()",
                             "f(a=>@b=>HERE)", "f(()=>{g(c?d:@()=>HERE)})", "f(()=>1),HERE"}) {
    ExpectNameFound(script, "");
  }
}

TEST(DefinedName, IsReadOnlyWhereItIsPlain) {
  for (const auto& [line, name] : {std::pair{"@export async function* pay<T>(a: T) {", "pay"},
                                   {"export function @pay() {", "pay"},
                                   {"  private @#pay(): void {", "#pay"},
                                   {"export const pay: Handler<A, B> = @async (a) => {", "pay"},
                                   {"const pay = @function () {", "pay"},
                                   {"const pay = (@order: Order) => {", "pay"},
                                   {"const paid = (@order => {", ""},
                                   {"const paid = orders.map(@(order) => {", ""},
                                   {"const paid = 1, pay = @() => {", ""},
                                   {"later(@pay(1), 2);", ""},
                                   {"@order => {", ""}}) {
    std::string source = std::string("// Grüße\n") + line;
    const std::size_t mark = source.find('@');
    const TextPosition position = PositionCounter(source.erase(mark, 1)).AdvanceTo(mark);
    EXPECT_EQ(NameDefinedAt(source, position), name) << line;
  }
}

TEST(PositionCounter, CountsAsV8Does) {
  const std::string text = "a\r\nb\u2028\u00e9\U0001F9FEx";
  EXPECT_EQ(PositionCounter(text).AdvanceTo(text.find('x')), (TextPosition{2, 3}));
}

}  // namespace
}  // namespace loopwatch::stack
