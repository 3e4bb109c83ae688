#include "weir/csv.hpp"

#include <random>

#include "base/record_splitter.hpp"
#include "cli/csv_sheet.hpp"
#include "support.hpp"

namespace weir::api_test {
namespace {

struct Sale {
  std::string item;
  Decimal price;
  std::optional<std::string> remark;
  bool is_paid = false;
  static auto fields() {
    return weir::fields("item", &Sale::item, "unit_price", &Sale::price, "remark", &Sale::remark,
                        "paid", defaulted(&Sale::is_paid));
  }
};

/// What `--input` makes of the file, as rows with a slash after each.
std::string sales_in(std::string_view file) {
  const auto sales = serde::csv<Sale>();
  detail::CsvSheet sheet = detail::CsvSheet::of(sales.structure()).value();
  detail::RecordSplitter splitter{1000, detail::RecordSplitter::Form::csv};
  std::string rows;
  for (const std::string_view bytes : {file, std::string_view{}}) {
    splitter.add(bytes);
    while (const auto record = splitter.next()) {
      if (const auto row = sheet.convert(*record)) (rows += sales.print(sales.parse(*row))) += '/';
    }
  }
  sheet.check_end();
  return rows;
}

TEST_SUITE_BEGIN("csv");

TEST_CASE("a row has a cell for each member") {
  const Serde sales{serde::csv<Sale>({.separator = ';'})};
  CHECK(sales.to_bytes({"a;\"b\"", {"-1.50"}, {}, true}) == R"("a;""b""";-1.50;;true)");
  const Sale sale = sales.from_bytes("; 2.5 ;\"\";1\r\n");
  CHECK(sale.item.empty());
  CHECK(sale.price.text == "2.5");
  CHECK(sale.remark == "");
  CHECK(sale.is_paid);
  const auto refusal = [&](const char* row) {
    return error_of<SerdeError>([&] { static_cast<void>(sales.from_bytes(row)); });
  };
  CHECK(refusal("a;1;") == Mentions{"3 cells for 4 columns"});
  CHECK(refusal("a;;;") == Mentions{"unit_price", "missing"});
  CHECK(refusal("a;1;;\"x") == Mentions{"closing quote"});
  CHECK(refusal("a;1\n;") == Mentions{"more than one row"});
}

TEST_CASE("text stays text in a spreadsheet, and comes back as it was") {
  const Serde sales{serde::csv<Sale>()};
  CHECK(sales.to_bytes({"=1+1", {"-1"}, "@x"}) == "'=1+1,-1,'@x,false");
  std::mt19937 chance{1};
  const std::string_view letters = "a'=+\",; \t\r\n";
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    while (chance() % 5 != 0) text += letters[chance() % letters.size()];
    const Sale again = sales.from_bytes(sales.to_bytes({text, {"1"}, text}));
    REQUIRE(again.item == text);
    REQUIRE(again.remark == text);
  }
}

TEST_CASE("a file gives the same rows however a spreadsheet has saved it") {
  const std::string clean = "nut,1.50,,false/\"5\"\"\nbolt\",2,,false/";
  CHECK(sales_in("nut,1.50,,\n\"5\"\"\nbolt\",2,,\n") == clean);
  CHECK(sales_in("item,unit_price\nnut,1.50\n\n,\n\"5\"\"\nbolt\",2") == clean);
  CHECK(sales_in("Sales,,,\n,,,\nitem,unit_price,,\nnut,1.50,,\n\"5\"\"\nbolt\",2,,") == clean);
  CHECK(sales_in(
            "\xef\xbb\xbfsep=;\r\nUnit Price;No;ITEM\r\n1,50;1;nut\r\n2;2;\"5\"\"\nbolt\"\r\n") ==
        clean);
  CHECK(sales_in("item\tunit_price\n5\" nut\t1\nbolt\t2\n") ==
        "\"5\"\" nut\",1,,false/bolt,2,,false/");
}

TEST_CASE("a first row may start with a quoted cell") {
  CHECK(sales_in("\"Report, Q1\",,\n\"Unit Price\";item\n1;nut") == "nut,1,,false/");
  CHECK(sales_in("\"nut, small\",1,,") == "\"nut, small\",1,,false/");
}

TEST_CASE("an empty optional does not become its default") {
  struct Order {
    std::optional<int> count = 5;
    static auto fields() { return weir::fields("count", defaulted(&Order::count)); }
  };
  const Serde orders{serde::csv<Order>()};
  CHECK(!orders.from_bytes(orders.to_bytes({std::nullopt})).count);
}

TEST_CASE("a file that could be misread is refused with the cause") {
  const auto refusal = [](const char* file) { return error_of<Error>([&] { sales_in(file); }); };
  CHECK(refusal("item,cost,remark,paid\nnut,1,,") == Mentions{"no header", "'unit_price'"});
  CHECK(refusal("item;unit_price\nnut;1.234") == Mentions{"unit_price", "ambiguous"});
  CHECK(refusal("item,unit_price\nnut,1,50") == Mentions{"3 cells", "only 2"});
  CHECK(refusal("item,unit_price,Item\n") == Mentions{"twice"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
