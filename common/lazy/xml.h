#pragma once

#include <libxml/xmlwriter.h>

#include "common/lazy/library.h"

#define xmlBufferContent LAZY("xml2", xmlBufferContent)
#define xmlBufferCreate LAZY("xml2", xmlBufferCreate)
#define xmlBufferFree LAZY("xml2", xmlBufferFree)
#define xmlBufferLength LAZY("xml2", xmlBufferLength)
#define xmlFreeTextWriter LAZY("xml2", xmlFreeTextWriter)
#define xmlNewTextWriter LAZY("xml2", xmlNewTextWriter)
#define xmlNewTextWriterMemory LAZY("xml2", xmlNewTextWriterMemory)
#define xmlOutputBufferClose LAZY("xml2", xmlOutputBufferClose)
#define xmlOutputBufferCreateIO LAZY("xml2", xmlOutputBufferCreateIO)
#define xmlTextWriterEndDocument LAZY("xml2", xmlTextWriterEndDocument)
#define xmlTextWriterEndElement LAZY("xml2", xmlTextWriterEndElement)
#define xmlTextWriterSetIndent LAZY("xml2", xmlTextWriterSetIndent)
#define xmlTextWriterSetIndentString LAZY("xml2", xmlTextWriterSetIndentString)
#define xmlTextWriterStartDocument LAZY("xml2", xmlTextWriterStartDocument)
#define xmlTextWriterStartElement LAZY("xml2", xmlTextWriterStartElement)
#define xmlTextWriterWriteAttribute LAZY("xml2", xmlTextWriterWriteAttribute)
